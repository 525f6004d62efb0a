package inspect_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/need"
	"github.com/twinfeed/twinfeed/handler/inspect"
)

func inspectReal(t *testing.T, name string) *inspect.Report {
	return inspectFile(t, filepath.Join(need.Captures(t), name))
}

func TestRealIEX(t *testing.T) {
	c := onlyChannel(t, inspectReal(t, "iex/deep-20260713.pcap.gz"), 1)
	expect(t, "messages", c.Messages, 203_110)
	expect(t, "loss", c.Loss, inspect.Loss{})
	if heartbeats := shown(c, "heartbeats"); !strings.HasSuffix(heartbeats, " heartbeats with the next number") {
		t.Error(heartbeats)
	}
}

func TestRealCMEChannel(t *testing.T) {
	c := onlyChannel(t, inspectReal(t, "cme/ch340-v6-ab-20161112.pcapng"), 2)
	expect(t, "loss", c.Loss, inspect.Loss{})
	expect(t, "samples of skew", c.Skew.Samples, 5000)
	if numbers := shown(c, "numbers"); c.Skew.Max > 16*time.Microsecond || !strings.Contains(numbers, "no skip") {
		t.Errorf("%+v, %s", c.Skew, numbers)
	}
}

func TestRealCMENineChannels(t *testing.T) {
	report, missed := inspectReal(t, "cme/multi-v9-ab-20180912.pcap"), uint64(0)
	expect(t, "channels", len(starterOf(t, report).Channels), 9)
	for _, c := range report.Channels {
		if len(c.Lines) != 2 || c.Lines[0].Group.Port()+1000 != c.Lines[1].Group.Port() || c.Lost > 0 {
			t.Fatalf("%+v", c)
		}
		for _, l := range c.Lines {
			missed += l.Lost + l.Outside
		}
	}
	expect(t, "packets on one line only", missed, 5)
}
