package doctor

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/twinfeed/twinfeed/feed/udp"
)

const (
	filtered = "filtered before our socket: "
	askVenue = "check the group, port and interface, the venue's hours, and that the switch acts on our IGMP join; --listen waits longer"
	firewall = "find the rule with: nft list ruleset; iptables-save; tc filter show dev %s ingress"
)

// wire is the evidence on lines that were silent.
type wire struct {
	seen             map[sighting]int
	blind            error // why there was no tap
	reversePathDrops int   // of the whole host, meanwhile
	waited           time.Duration
	lines            []*line
}

// watchWire listens again. A tap costs every packet of the host a little, so a sound host gets none.
func (e *exam) watchWire(ctx context.Context, silent, all []*line) *wire {
	w := &wire{waited: 2 * e.Listen, lines: all}
	if len(silent) == 0 {
		return w
	}
	var groups []netip.AddrPort
	for _, l := range silent {
		groups = append(groups, l.Group)
	}
	before := reversePathDrops()
	t, err := openTap(groups)
	if w.blind = err; err == nil {
		defer t.close()
		w.seen = t.seen
	}
	e.drain(ctx, all, t)
	w.reversePathDrops = reversePathDrops() - before
	return w
}

func reversePathDrops() int {
	self, err := procfs.Self()
	if err != nil {
		return 0
	}
	counters, _ := self.Netstat()
	if counters.IPReversePathFilter == nil {
		return 0
	}
	return int(*counters.IPReversePathFilter)
}

// commonest returns the matching kind of which most packets were seen.
func (w *wire) commonest(matches func(sighting) bool) (best sighting, packets int) {
	for s, count := range w.seen {
		if count > packets && matches(s) {
			best, packets = s, count
		}
	}
	return best, packets
}

// explain says why a line was silent.
func (w *wire) explain(l *line) (text, fix string) {
	if w.blind != nil {
		return w.guess(l)
	}
	here := func(s sighting) bool { return l.Interface == "" || deviceName(s.device) == l.Interface }
	ours := func(s sighting) bool {
		return s.to == l.Group || l.Group.Addr().IsUnspecified() && s.to.Port() == l.Group.Port() && !s.to.Addr().IsMulticast()
	}
	if s, n := w.commonest(func(s sighting) bool { return ours(s) && here(s) && (!l.Source.IsValid() || s.from == l.Source) }); n > 0 {
		return w.blameFilter(s, n)
	}
	if s, n := w.commonest(func(s sighting) bool { return ours(s) && here(s) }); n > 0 {
		return fmt.Sprintf(filtered+"the packets come from %v, and the line's source is %v", s.from, l.Source),
			fmt.Sprintf("set source = %q, if that is the venue", s.from)
	}
	if s, n := w.commonest(func(s sighting) bool { return ours(s) && !w.taken(s) }); n > 0 {
		return fmt.Sprintf(filtered+"the packets arrive on %s, and the line's interface is %s", deviceName(s.device), l.Interface),
			fmt.Sprintf("set interface = %q", deviceName(s.device))
	}
	text = fmt.Sprintf("nothing on the wire: no packet for %v reached the interface in %v", l.Group, w.waited)
	if s, n := w.commonest(func(s sighting) bool {
		return here(s) && !w.taken(s) && (s.to.Addr() == l.Group.Addr() || s.to.Port() == l.Group.Port())
	}); n > 0 {
		return fmt.Sprintf("%s, but packets for %v did", text, s.to), fmt.Sprintf("if that is the feed, set group = %q; otherwise %s", s.to, askVenue)
	}
	return text, askVenue
}

// taken reports whether the packets are another line's, and so no clue.
func (w *wire) taken(s sighting) bool {
	return slices.ContainsFunc(w.lines, func(l *line) bool { return l.Group == s.to && l.Interface == deviceName(s.device) })
}

func (w *wire) blameFilter(s sighting, packets int) (text, fix string) {
	device := deviceName(s.device)
	text = fmt.Sprintf(filtered+"%d packets from %v reached %s", packets, s.from, device)
	reversePath := udp.ReversePathFault(device)
	switch {
	case s.vlan != 0:
		return fmt.Sprintf("%s, but tagged for VLAN %d", text, s.vlan),
			fmt.Sprintf("name that VLAN's interface in the line; if there is none: ip link add link %s name %[1]s.%d up type vlan id %[2]d", device, s.vlan)
	case s.notForHost:
		return text + ", but for another host's MAC address", "have the sender renew its ARP entry for this address"
	case reversePath != nil && w.reversePathDrops >= packets:
		return text + ", and rp_filter discarded them: " + reversePath.Cause, reversePath.Remedy
	case reversePath != nil:
		return text + ", and either a firewall or rp_filter discarded them", fmt.Sprintf(firewall, device) + "; if there is none, see the rp_filter finding"
	}
	return text + " with rp_filter off, so the likely cause is a firewall (nftables, iptables or tc)", fmt.Sprintf(firewall, device)
}

// guess has only the host's counters to go by.
func (w *wire) guess(l *line) (text, fix string) {
	if fault := udp.ReversePathFault(l.Interface); fault != nil && w.reversePathDrops > 0 {
		return fmt.Sprintf("probably "+filtered+"rp_filter discarded %d packets on this host meanwhile, and %s; without CAP_NET_RAW it cannot be seen whose they were",
			w.reversePathDrops, fault.Cause), fault.Remedy
	}
	return fmt.Sprintf("no packet reached our socket in %v, and it dropped none; the wire cannot be seen without CAP_NET_RAW (%v), "+
			"so a silent venue looks the same as a firewall, a wrong source or a wrong interface", w.waited, w.blind),
		"run doctor again as root, or with CAP_NET_RAW"
}

func deviceName(index int) string {
	device, err := net.InterfaceByIndex(index)
	if err != nil {
		return fmt.Sprint("interface ", index)
	}
	return device.Name
}
