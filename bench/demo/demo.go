// Package demo runs the simulator, the handler and the gateway as processes of
// their own, and reads the ring as a strategy would.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim/venues"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/export"
)

// settleTimeout covers a last recovery from servers that go on failing.
const settleTimeout = time.Minute

// Options describe a demonstration.
type Options struct {
	Protocol  *venues.Protocol
	Folder    string        // from [Serve]
	For       time.Duration // endless if zero
	Seed      uint64
	Multicast bool // only inside a network namespace of our own
	Out       io.Writer
}

// Run shows the feed until the context ends or, with For, until the books have
// been compared with the simulator's.
func Run(ctx context.Context, options Options) error {
	stage := newStage(ctx, options.Folder)
	defer stage.close()
	ctx = stage.ctx

	err := run(ctx, stage, options)
	if cause := context.Cause(ctx); errors.Is(cause, errEnded) {
		return cause
	} else if cause != nil && options.For == 0 {
		return nil
	} else if cause != nil && err != nil {
		return errors.New("interrupted before the books were compared")
	}
	return err
}

func run(ctx context.Context, stage *stage, options Options) error {
	plan, err := newPlan(stage.folder, options)
	if err != nil {
		return err
	}
	if plan.queue != "" { // the handler refuses a queue that is not there
		if err := errors.Join(stage.start(plan.simulator...), awaitListener(ctx, plan.queue)); err != nil {
			return err
		}
	}
	if err := stage.start("run", "--config", plan.config); err != nil {
		return err
	}
	reader, err := client.Await(ctx, plan.ring, client.Options{})
	if err != nil {
		return err
	}
	defer reader.Close()
	if plan.queue == "" {
		if err := stage.start(plan.simulator...); err != nil {
			return err
		}
	}
	fmt.Fprintln(options.Out, plan.summary)
	fmt.Fprintf(options.Out, "In another terminal, try: %s tail --ring %s\n\n", os.Args[0], plan.ring)

	view := newView(options.Out, reader, plan.ring)
	var want []byte
	if err := view.showUntil(ctx, func() bool { want, _ = os.ReadFile(plan.books); return want != nil }); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	// Not every venue marks its end, so the books get time to catch up.
	var difference error
	if err := view.showUntil(ctx, func() bool { difference = compare(options.Out, reader, want); return difference == nil }); err != nil {
		return errors.Join(difference, err)
	}
	return nil
}

func awaitListener(ctx context.Context, address string) error {
	for ctx.Err() == nil {
		if conn, err := net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
		time.Sleep(lookInterval)
	}
	return ctx.Err()
}

func compare(out io.Writer, reader *client.Client, want []byte) error {
	books, err := export.BooksOf(reader, nil)
	var got bytes.Buffer
	if err := errors.Join(err, export.WriteBooks(&got, books)); err != nil {
		return err
	}
	ours, theirs := bytes.Split(got.Bytes(), []byte("\n")), bytes.Split(want, []byte("\n"))
	for i := range min(len(ours), len(theirs)) {
		if !bytes.Equal(ours[i], theirs[i]) {
			return fmt.Errorf("the books differ from the simulator's: we have %q where it has %q", ours[i], theirs[i])
		}
	}
	const headerAndEnd = 2
	fmt.Fprintf(out, "\nAll %d books (%d levels) equal the simulator's.\n", len(books), len(ours)-headerAndEnd)
	return nil
}
