package drill

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/netns/nstest"
	"github.com/twinfeed/twinfeed/bench/sim"
)

// Venues send out of sendOn. While that is a cable's far end, the drills run on XDP.
var sendOn = "lo"

func onXDP() bool { return sendOn != "lo" }

// isolated is nstest.Run for a drill that TestDrillsOnXDP repeats in its own namespace.
func isolated(t *testing.T) bool {
	t.Helper()
	return onXDP() || nstest.Run(t)
}

// plugIn gives later venues a new cable.
func plugIn(t *testing.T, name string) {
	before := sendOn
	sendOn = nstest.FeedCable(t, name, 2)
	t.Cleanup(func() { sendOn = before })
}

// rewired moves the lines of a configuration that are on lo to the present cable.
func rewired(text string) string {
	return strings.ReplaceAll(text, `"lo"`, fmt.Sprintf("%q", strings.TrimPrefix(sendOn, "to-")))
}

func withReceiveKey(text string) string {
	if !onXDP() {
		return text
	}
	return strings.ReplaceAll(text, "[[channel]]\n", "[[channel]]\nreceive = \"xdp\"\n")
}

func TestDrillsOnXDP(t *testing.T) {
	if !nstest.RunPrivileged(t) {
		return
	}
	plugIn(t, "feed")
	t.Run("mode", func(t *testing.T) {
		r := newRig(t, newVenue(t, sim.Options{}).channel(""))
		if log := r.log.String(); !strings.Contains(log, "interface=feed mode=copy queues=2 lines=2") {
			t.Error(log)
		}
	})
	t.Run("line faults", TestLineFaultsNeedNoRecovery)
	t.Run("recovery", TestRecoveryMendsTheBooks)
	t.Run("failing servers", TestBooksAreNotLiveUntilAFailingServerHeals)
	t.Run("refused retransmission", TestSnapshotStandsInForARefusedRetransmission)
	t.Run("channels", TestChannelsKeepTheirOwnBooks)
	t.Run("silence", TestSilentLineIsNeverHealthy)
	t.Run("overflow", TestOverflowIsBookedAsSocketDrops)
	t.Run("recording", TestAFaultyRunAndItsRecordingGiveIdenticalRecords)
	t.Run("allocations", TestSocketToRingAllocatesNothing)
}
