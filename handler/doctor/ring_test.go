package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/bench/netns/nstest"
)

// mountRing puts a tmpfs under the ring. The test must have mounts of its own.
func (r *rig) mountRing(size string) {
	nstest.MustBeIsolated(r.t)
	folder := filepath.Dir(r.ring)
	must(r.t, unix.Mount("tmpfs", folder, "tmpfs", 0, "size="+size))
	r.t.Cleanup(func() { must(r.t, unix.Unmount(folder, unix.MNT_DETACH)) })
}

func TestRingThatDoesNotFitOrHasVanished(t *testing.T) {
	if !nstest.RunWithMounts(t) {
		return
	}
	r := newRig(t)
	r.mountRing("64m")
	r.configure(channel("one", groupA, "lo"))
	expect(t, r.examine(), Failure, "ring_space", "needs 453 MiB, and 64 MiB is free", "remount,size=453m")

	r.configure("ring_records = 524288\nring_snapshot_mib = 1", channel("one", "127.0.0.1:26400", "lo"))
	report := r.examine()
	expect(t, report, Pass, "ring_space")
	r.openHandler()
	made, err := os.Stat(filepath.Join(r.ring, "shard-0.ring"))
	must(t, err)
	if foretold := report.Memory[0].StartBytes; foretold != int(made.Size()) {
		t.Errorf("the ring has %d bytes, not %d", made.Size(), foretold)
	}
	report = r.examine()
	expect(t, report, Warning, "ring_space", "besides the present ring")
	expect(t, report, Skipped, "join", "unicast")

	must(t, os.Remove(filepath.Join(r.ring, "shard-0.ring")))
	expect(t, r.examine(), Failure, "ring", "has been deleted")
	must(t, os.RemoveAll(r.ring))
	expect(t, r.examine(), Failure, "ring", "has been deleted")
}

func TestRingThatAReaderCouldNotOpen(t *testing.T) {
	r := newRig(t)
	own := fmt.Sprintf(`ring_group = "%d"`, os.Getegid())
	r.configure(offline())
	expect(t, r.examine(), Pass, "ring_access", "only", "set ring_group")
	r.configure(`ring_group = "no-such-group"`, offline())
	expect(t, r.examine(), Failure, "ring_access", "groupadd")

	folder := filepath.Dir(r.ring)
	must(t, os.Chmod(folder, 0o700)) // as umask 077 leaves it
	r.configure(own, offline())
	expect(t, r.examine(), Warning, "ring_access", "chmod o+x "+folder)

	must(t, os.Chmod(folder, 0o500))
	expect(t, r.examine(unix.CAP_DAC_OVERRIDE), Failure, "ring_access", "cannot write in "+folder)
	must(t, os.Chmod(folder, 0o700))

	r.host.uid = 54321
	r.configure(`ring_group = "54322"`, offline())
	expect(t, r.examine(), Failure, "ring_access", "usermod -aG 54322 54321")
}

func TestRemoveIPC(t *testing.T) {
	r := newRig(t)
	r.ring, r.host.uid = "twinfeed-doctor-never-made", 54321
	r.configure(offline())
	expect(t, r.examine(), Pass, "remove_ipc", "does not run")
	for _, step := range []struct {
		file, text string
		level      Level
	}{
		{"run/systemd/seats/seat0", "", Warning},
		{"etc/systemd/logind.conf", "[Login]\n#RemoveIPC=no", Warning},
		{"etc/systemd/logind.conf", "[Login]\nRemoveIPC = no", Pass},
		{"usr/lib/systemd/logind.conf.d/10-vendor.conf", "[Login]\nRemoveIPC=yes", Warning},
		{"etc/systemd/logind.conf.d/10-vendor.conf", "", Pass},
		{"run/systemd/logind.conf.d/20-later.conf", "[Login]\nRemoveIPC=true", Warning},
	} {
		r.put(step.file, step.text)
		expect(t, r.examine(), step.level, "remove_ipc", "RemoveIPC is")
	}
	r.put("var/lib/systemd/linger/54321", "")
	expect(t, r.examine(), Pass, "remove_ipc", "lingers")
	r.host.uid = 998
	expect(t, r.examine(), Pass, "remove_ipc", "system user")
}
