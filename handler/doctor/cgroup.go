package doctor

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
)

// cgroups returns the folders of this process's control group and its ancestors,
// in the unified hierarchy and in a controller's own.
func (h host) cgroups(controller string) (folders []string) {
	for row := range strings.Lines(h.text("proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(row), ":", 3)
		if len(fields) < 3 || fields[1] != "" && !slices.Contains(strings.Split(fields[1], ","), controller) {
			continue
		}
		// A container sees its own group at the top, whatever path is given here.
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			if folders = append(folders, path.Join("sys/fs/cgroup", fields[1], group)); group == "/" {
				break
			}
		}
	}
	return folders
}

// cpuQuota is how many cpus' worth of time this process may use: infinite if there is no quota.
func (h host) cpuQuota() float64 {
	least := math.Inf(1)
	for _, folder := range h.cgroups("cpu") {
		quota, period := h.number(folder+"/cpu.cfs_quota_us"), h.number(folder+"/cpu.cfs_period_us")
		_, _ = fmt.Sscan(h.text(folder+"/cpu.max"), &quota, &period) // "max" sets neither
		if quota > 0 && period > 0 {
			least = min(least, float64(quota)/float64(period))
		}
	}
	return least
}

// memoryLimit is math.MaxInt if there is none.
func (h host) memoryLimit() int {
	least := math.MaxInt
	for _, folder := range h.cgroups("memory") {
		if limit := max(h.number(folder+"/memory.max"), h.number(folder+"/memory.limit_in_bytes")); limit > 0 {
			least = min(least, limit)
		}
	}
	return least
}
