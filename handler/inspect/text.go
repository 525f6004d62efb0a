package inspect

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// WriteText writes the report for a person.
func (r *Report) WriteText(out io.Writer) error {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	r.writeCapture(w)
	r.writeGroups(w)
	for i := range r.Channels {
		r.Channels[i].writeText(w)
	}
	if r.Note != "" {
		fmt.Fprintf(w, "\nNo channel: %s.\n", r.Note)
	}
	if r.Error != "" {
		fmt.Fprintln(w, "\nThese figures are incomplete: see the error.")
	}
	_ = w.Flush() // a builder takes everything
	_, err := io.WriteString(out, text.String())
	return err
}

func row(w io.Writer, cells ...string) { fmt.Fprintln(w, "  "+strings.Join(cells, "\t")) }

func heading(w io.Writer, cells ...string) {
	fmt.Fprintln(w)
	row(w, cells...)
}

func (r *Report) writeCapture(w io.Writer) {
	fmt.Fprint(w, counted(r.Capture.Frames, "frame"), ", ", counted(len(r.Channels), "channel"))
	if len(r.Groups) > 0 {
		fmt.Fprint(w, ", ", r.describe())
	}
	fmt.Fprintln(w)
	for _, finding := range []string{
		counting(r.Capture.NotUDP, "frame", " not of UDP over IPv4"),
		counting(r.Capture.UnknownLink, "frame", " of an unknown link type"),
		counting(r.Capture.BadHeaders, "frame", " with bad headers"),
		counting(r.Capture.Cut, "frame", " cut by the snap length"),
		counting(r.Capture.Reassembled, "datagram", " put together from fragments"),
		counting(r.Capture.Incomplete, "datagram", " with a fragment missing"),
	} {
		if finding != "" {
			row(w, finding)
		}
	}
}

func (r *Report) writeGroups(w io.Writer) {
	if len(r.Groups) > 0 {
		heading(w, "GROUP", "PACKETS", "BYTES", "CARRIES", "FROM")
	}
	for _, g := range r.Groups {
		sources := strings.Trim(fmt.Sprint(g.Sources), "[]") + either(g.MoreSources, " and more", "")
		row(w, g.Address.String(), grouped(g.Packets), grouped(g.Bytes), either(g.Protocol == "", "unrecognised", g.Protocol+" "+g.Role), sources)
	}
	if r.Unlisted.Packets > 0 {
		row(w, "all others", grouped(r.Unlisted.Packets), grouped(r.Unlisted.Bytes), "unrecognised")
	}
}

func (c *Channel) writeText(w io.Writer) {
	fmt.Fprintf(w, "\nChannel %s (%s): %s, %s\n", c.Name, c.Protocol, counted(c.Messages, "message"),
		either(c.Gaps == 0, "no gap", fmt.Sprintf("%s on %s", c.lossText(c.Loss), either(len(c.Lines) > 1, "both lines", "its only line"))))
	for _, l := range c.Lines {
		row(w, fmt.Sprintf("line %s is %v%s", l.Name, l.Group, either(l.Basis == "", "", ": it has "+l.Basis)))
	}
	for _, l := range c.Loops {
		row(w, fmt.Sprintf("the %s loop is %v: it has %s", l.Service, l.Group, l.Basis))
	}
	c.writeSessions(w)
	c.writeLines(w)
	c.writeDelays(w)
	heading(w, "PROPERTY", "DECLARED", "IN THE CAPTURE")
	for _, p := range c.Properties {
		row(w, p.Name, p.Declared, p.Shown)
	}
	heading(w, "SUGGESTED", "WHY")
	for _, s := range c.Suggestions {
		row(w, s.setting(), s.Reason)
	}
}

func (c *Channel) lossText(loss Loss) string {
	return fmt.Sprintf("%s lost in %s", counted(loss.Lost, strings.TrimSuffix(c.Numbers, "s")), counted(loss.Gaps, "gap"))
}

func (c *Channel) writeSessions(w io.Writer) {
	heading(w, "SESSION", "NUMBERS", "LOST", "TIME")
	for _, s := range c.Sessions {
		numbers := either(s.Next > s.First, grouped(s.First)+" to "+grouped(s.Next-1), "none")
		row(w, cmp.Or(s.Name, "unnamed")+either(s.Restart, " (restart)", ""), numbers, grouped(s.Lost), s.describe()+either(s.Ended, ", ended", ""))
	}
	if c.MoreSessions > 0 {
		row(w, "and "+grouped(c.MoreSessions)+" more")
	}
}

func (c *Channel) writeLines(w io.Writer) {
	heading(w, "LINE", "PACKETS", "WON", "LOST", "GAPS", "OUTSIDE", "DUPLICATES", "REORDERED", "MALFORMED", "STRAY")
	for _, l := range c.Lines {
		cells := []string{l.Name}
		for _, n := range []uint64{l.Packets, l.Won, l.Lost, l.Gaps, l.Outside, l.Duplicates, l.Reordered, l.Malformed, l.Stray} {
			cells = append(cells, grouped(n))
		}
		row(w, cells...)
	}
	heading(w, "PEAK IN 1ms", "PACKETS", "MESSAGES", "BYTES")
	for _, l := range c.Lines {
		row(w, l.Name, grouped(l.Peak.Packets), grouped(l.Peak.Messages), grouped(l.Peak.Bytes))
	}
}

func (c *Channel) writeDelays(w io.Writer) {
	if c.Skew.Samples+c.Reordering.Samples > 0 {
		heading(w, "DELAY", "PACKETS", "50%", "99%", "99.9%", "LONGEST")
		c.Skew.writeRow(w, "a/b skew")
		c.Reordering.writeRow(w, "reordering")
	}
}

func (d Distribution) writeRow(w io.Writer, name string) {
	if d.Samples > 0 {
		row(w, name, grouped(d.Samples), brief(d.P50).String(), brief(d.P99).String(), brief(d.P999).String(), brief(d.Max).String())
	}
}
