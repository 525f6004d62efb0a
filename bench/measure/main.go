// Command measure is make bench: it times twinfeed beside a peer or a floor.
// The rounds of each comparison take turns, and a result is a ratio of medians.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/twinfeed/twinfeed/bench/netns"
)

type commands struct {
	All        bench      `cmd:"" default:"withargs" help:"Run the benchmarks."`
	Floor      floor      `cmd:"" hidden:""`
	Echo       echo       `cmd:"" hidden:""`
	RingReader ringReader `cmd:"" hidden:""`
}

type bench struct {
	Twinfeed  string   `required:"" type:"existingfile" help:"The twinfeed binary."`
	Day       string   `required:"" type:"existingfile" help:"An uncompressed ITCH day file."`
	Peer      string   `help:"Shell command of a book builder that reads the file on standard input and prints \"N nanos per packet\"."`
	TunedPeer string   `help:"The same for a tuned build of it."`
	RingPeer  string   `help:"Shell command of another transport. Given a folder in shared memory, a writer's cpu and a reader's, it passes 64-byte messages between two processes, and prints \"N messages per second\" and \"N nanos one way\"."`
	Plot      string   `type:"path" help:"Write the latency percentiles to this SVG file."`
	Rounds    int      `default:"5" help:"Rounds of each comparison."`
	Only      []string `enum:"books,feeds,ring,latency,rate,heap,gateway,relays,recovery,exports,wide" default:"books,feeds,ring,latency,rate,heap,gateway,relays,recovery,exports,wide" help:"Which parts to run."`

	Gateway gatewayFlags `embed:""`
	Exports exportFlags  `embed:""`
	Wide    wideFlags    `embed:""`

	folder string // in shared memory
	feed   *packets
}

func main() {
	runtime.LockOSThread() // a child is killed when the thread that started it ends
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	command := kong.Parse(&commands{}, kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(command.Run())
}

func (b *bench) Run(ctx context.Context) (err error) {
	if !netns.Inside() {
		status, err := netns.Reexec(ctx)
		if status != 0 {
			os.Exit(status)
		}
		return err
	}
	if err := netns.Enter(); err != nil {
		return err
	}
	if b.folder, err = os.MkdirTemp("/dev/shm", "twinfeed-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.folder)
	if b.feed, err = packDayFile(b.Day); err != nil {
		return err
	}
	fmt.Printf("%s: %d messages in %d full packets; medians of %d rounds\n", filepath.Base(b.Day), b.feed.messages, len(b.feed.all), b.Rounds)
	parts := []struct {
		name string
		run  func(context.Context) error
	}{{"books", b.books}, {"feeds", b.feeds}, {"ring", b.ring}, {"latency", b.latency}, {"rate", b.liveRate}, {"heap", b.heap}, {"gateway", b.gateway}, {"relays", b.relays}, {"recovery", b.recovery}, {"exports", b.exports}, {"wide", b.wide}}
	for _, part := range parts {
		if slices.Contains(b.Only, part.name) {
			fmt.Printf("\n%s\n", strings.ToUpper(part.name))
			if err := part.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
	}
	return nil
}
