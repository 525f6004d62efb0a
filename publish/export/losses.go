package export

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

// Loss is one gap, for the loss report. Its ranges include their last number.
type Loss struct {
	AtNs       int64               `json:"at,string"`
	First      uint64              `json:"first"`
	Last       uint64              `json:"last"`
	Lines      map[string]LineLoss `json:"lines"`
	RepairedBy string              `json:"repaired_by"`
	StaleNs    int64               `json:"stale_ns"`
	Lost       uint64              `json:"lost"`
}

// LineLoss is what one line lacked around a gap.
type LineLoss struct {
	First       uint64 `json:"first"`
	Last        uint64 `json:"last,omitempty"`
	Silent      bool   `json:"silent,omitempty"` // it had sent nothing from First on
	SocketDrops uint32 `json:"socket_drops"`
}

func (c *ChannelReport) addGap(gap *feed.Gap) {
	loss := Loss{
		AtNs: gap.AtNs, First: gap.First, Last: gap.End - 1, Lines: map[string]LineLoss{},
		RepairedBy: gap.Repair.String(), StaleNs: gap.StaleNs, Lost: gap.Lost,
	}
	for i, lacked := range gap.Lacked {
		if lacked.First != 0 {
			loss.Lines[feed.LineName(i)] = LineLoss{lacked.First, max(lacked.End, 1) - 1, lacked.End == 0, gap.Dropped[i]}
		}
	}
	c.Losses = append(c.Losses, loss)
}

// WriteLosses writes the first of the channel's gaps as a table.
func (c *ChannelReport) WriteLosses(out io.Writer) {
	const most = 32
	if len(c.Losses) == 0 {
		return
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, "\n  gap at\tnumbers\ta lacked\tb lacked\trepaired by\tstale for\tlost")
	for _, l := range c.Losses[:min(most, len(c.Losses))] {
		fmt.Fprintf(w, "  %s\t%d-%d\t%v\t%v\t%s\t%v\t%d\n", time.Unix(0, l.AtNs).UTC().Format("15:04:05.000000Z"), l.First, l.Last,
			l.Lines[feed.LineName(0)], l.Lines[feed.LineName(1)], l.RepairedBy, time.Duration(l.StaleNs).Round(time.Microsecond), l.Lost)
	}
}

func (l LineLoss) String() string {
	text := fmt.Sprintf("%d-%d", l.First, l.Last)
	if l.First == 0 {
		text = "never heard"
	} else if l.Silent {
		text = fmt.Sprintf("all from %d", l.First)
	}
	if l.SocketDrops > 0 {
		text += fmt.Sprintf(" (our socket dropped %d)", l.SocketDrops)
	}
	return text
}
