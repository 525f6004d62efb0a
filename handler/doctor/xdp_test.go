package doctor

import (
	"testing"

	"github.com/twinfeed/twinfeed/bench/netns/nstest"
)

func TestXDPIsCheckedWithoutBeingAttached(t *testing.T) {
	if !nstest.RunPrivileged(t) {
		return
	}
	const key = `receive = "xdp"`
	nstest.Cable(t, "feed")
	r := newRig(t)
	r.configure(channel("one", groupA, "lo", key))
	expect(t, r.examine(), Failure, "xdp", "not an Ethernet")
	r.configure(channel("one", groupA, "feed", key))
	expect(t, r.examine(), Pass, "xdp", "the program loads")
	r.openHandler()
	report := r.examine()
	expect(t, report, Skipped, "xdp", "running handler")
	expect(t, report, Skipped, "join", "one listener")
}
