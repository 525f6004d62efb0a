package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/export"
)

const (
	lookInterval  = 50 * time.Millisecond
	tableInterval = 2 * time.Second
	booksShown    = 4
)

// view prints each change of state at once, and the books now and then.
type view struct {
	out     io.Writer
	reader  *client.Client
	ring    string
	started time.Time
	tabled  time.Time
	shown   feed.Condition
}

func newView(out io.Writer, reader *client.Client, ring string) *view {
	now := time.Now()
	return &view{out: out, reader: reader, ring: ring, started: now, tabled: now, shown: feed.Condition{State: feed.Syncing}}
}

func (v *view) showUntil(ctx context.Context, done func() bool) error {
	for !done() {
		look, cancel := context.WithTimeout(ctx, lookInterval)
		update, err := v.reader.Next(look)
		for ; err == nil; update, err = v.reader.Next(look) {
			v.showUpdate(update)
		}
		cancel()
		if err := errors.Join(ctx.Err(), v.reader.Err()); err != nil {
			return err
		}
		if time.Since(v.tabled) >= tableInterval {
			v.tabled = time.Now()
			if err := v.showTable(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *view) say(format string, args ...any) {
	fmt.Fprintf(v.out, "%7.3fs  %s\n", time.Since(v.started).Seconds(), fmt.Sprintf(format, args...))
}

func (v *view) showUpdate(u *client.Update) {
	switch {
	case u.Kind == feed.KindHole && u.Size > 0:
		v.say("a snapshot stands in for %d messages, whose trades are lost", u.Size)
	case u.Kind == feed.KindState && u.Book == nil && u.Condition().State != v.shown.State:
		now := u.Condition()
		switch {
		case now.State != feed.Live && u.VenueSeq == 0:
			v.say("%v: %v", now.State, now.Reason)
		case now.State != feed.Live:
			v.say("%v: %v after message %d", now.State, now.Reason, u.VenueSeq)
		case v.shown.State == feed.Stale:
			v.say("live again after %v", time.Duration(now.SinceNs-v.shown.SinceNs).Round(10*time.Microsecond))
		default:
			v.say("live")
		}
		v.shown = now
	}
}

func (v *view) showTable() error {
	r, err := export.ReadStatus(v.ring)
	if err != nil {
		return err
	}
	v.say("messages %d, duplicates %d, reordered %d, gaps %d, retransmits %d, snapshots %d",
		r.Messages, r.Duplicates, r.Reordered, r.Gaps, r.Retransmits, r.Snapshots)
	books := v.reader.Books()
	for _, b := range books[:min(len(books), booksShown)] {
		bid, ask, scale := b.Best(feed.Bid), b.Best(feed.Ask), b.Scale()
		fmt.Fprintf(v.out, "          %-8s %6s at %-9s | %9s for %-6s %v\n", b.Symbol(),
			scale.AppendSize(nil, bid.Size), scale.AppendPrice(nil, bid.Price), scale.AppendPrice(nil, ask.Price), scale.AppendSize(nil, ask.Size), b.Condition().State)
	}
	return nil
}
