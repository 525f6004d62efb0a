package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/venues"
	"github.com/twinfeed/twinfeed/handler/config"
	"github.com/twinfeed/twinfeed/handler/replay"
	"github.com/twinfeed/twinfeed/publish/export"
	"github.com/twinfeed/twinfeed/publish/ring"
)

type replayCommand struct {
	Files []string `arg:"" name:"file" help:"Captures (pcap, pcapng) or one day file, maybe gzip or zstd; - is standard input."`

	Protocol     string        `placeholder:"P" help:"Look only for this protocol."`
	Config       string        `placeholder:"FILE" help:"Take channels, lines and limits from a configuration."`
	Date         time.Time     `format:"2006-01-02" placeholder:"YYYY-MM-DD" help:"The trading day, if not that of the capture or the file's name."`
	Symbols      []string      `placeholder:"SYMBOL" help:"Keep only these books."`
	GapDeadline  time.Duration `placeholder:"D" help:"How long a hole may wait for the other line."`
	SizeDecimals *int          `placeholder:"N" help:"Decimals that sizes may have, where the feed writes them as decimals (default 8)."`

	Books   string `group:"Results (.csv, .jsonl or .parquet; - is standard output)" placeholder:"FILE" help:"The books at the end of the input."`
	Trades  string `group:"Results (.csv, .jsonl or .parquet; - is standard output)" placeholder:"FILE" help:"Every trade."`
	Quotes  string `group:"Results (.csv, .jsonl or .parquet; - is standard output)" placeholder:"FILE" help:"Every change of a best bid or ask."`
	Depth   string `group:"Results (.csv, .jsonl or .parquet; - is standard output)" placeholder:"FILE" help:"Every change of a book's top levels."`
	Candles string `group:"Results (.csv, .jsonl or .parquet; - is standard output)" placeholder:"FILE" help:"Candles, with broken trades taken out."`
	Summary string `group:"Results (.csv, .jsonl or .parquet; - is standard output)" placeholder:"FILE" help:"The counters, always as JSON."`

	From        export.Moment `group:"Shaping the trades, quotes, depth and candles" placeholder:"TIME" help:"Start at this venue time: 09:30:00 in the venue's zone, RFC 3339 or Unix nanoseconds."`
	To          export.Moment `group:"Shaping the trades, quotes, depth and candles" placeholder:"TIME" help:"Stop before this venue time."`
	DepthLevels int           `group:"Shaping the trades, quotes, depth and candles" default:"10" placeholder:"N" help:"Levels of each side in --depth (default ${default})."`
	Interval    string        `group:"Shaping the trades, quotes, depth and candles" default:"1m" placeholder:"D" help:"The length of a candle, such as 5m, 1h or 1d (default ${default})."`

	Ring        string  `group:"Publishing" placeholder:"NAME" help:"Publish to this ring."`
	Speed       float64 `group:"Publishing" placeholder:"X" help:"Play at X times the recorded pace (default as fast as possible)."`
	WaitReaders int     `group:"Publishing" placeholder:"N" help:"Wait for N readers before the first record, and never overrun one."`
	OrderEvents bool    `group:"Publishing" help:"Publish each order's additions and removals too, where the feed has them."`
	Hold        bool    `group:"Publishing" help:"Keep the ring alive at the end, until interrupted."`
}

func (c *replayCommand) Validate() error {
	switch {
	case (c.Hold || c.WaitReaders != 0 || c.OrderEvents) && c.Ring == "":
		return errors.New("--hold, --wait-readers and --order-events need --ring")
	case uint(c.WaitReaders) > ring.MaxReaders:
		return fmt.Errorf("--wait-readers must be from 1 to %d", ring.MaxReaders)
	case !(c.Speed >= 0) || c.GapDeadline < 0:
		return errors.New("--speed and --gap-deadline must be above zero")
	case c.SizeDecimals != nil && uint(*c.SizeDecimals) > feed.MaxSizeDecimals:
		return fmt.Errorf("--size-decimals must be from 0 to %d", feed.MaxSizeDecimals)
	case (c.From.Given() || c.To.Given()) && c.Trades+c.Quotes+c.Depth+c.Candles == "":
		return errors.New("--from and --to need --trades, --quotes, --depth or --candles; the books are always those at the end")
	case c.DepthLevels < 1 || c.DepthLevels > export.MaxDepthLevels:
		return fmt.Errorf("--depth-levels must be from 1 to %d", export.MaxDepthLevels)
	case c.Protocol != "":
		if _, err := venues.Find(c.Protocol); err != nil {
			return err
		}
	}
	_, intervalErr := export.ParseInterval(c.Interval)
	return errors.Join(config.CheckSymbols(c.Symbols), intervalErr, export.CheckWindow(c.From, c.To),
		checkFormats(c.Trades, c.Quotes, c.Depth, c.Candles, c.Books),
		checkOutputs(append([]string{c.Config}, c.Files...), []string{c.Trades, c.Quotes, c.Depth, c.Candles}, []string{c.Books, c.Summary}))
}

func (c *replayCommand) Run(ctx context.Context) (err error) {
	options := replay.Options{
		Files: c.Files, Protocol: c.Protocol, Date: c.Date, Symbols: c.Symbols, GapDeadline: c.GapDeadline, SizeDecimals: c.SizeDecimals,
		Ring: c.Ring, Speed: c.Speed, WaitReaders: c.WaitReaders, OrderEvents: c.OrderEvents, Notify: notify,
	}
	if c.Config != "" {
		if options.Config, err = config.Load(c.Config); err != nil {
			return err
		}
	}
	signal.Ignore(syscall.SIGPIPE) // dying of it would leave the drafts behind
	var files outputs
	defer files.discard()
	interval, _ := export.ParseInterval(c.Interval) // Validate has passed it
	options.Exports = export.Options{
		Trades: files.table(c.Trades), Quotes: files.table(c.Quotes), Depth: files.table(c.Depth), Candles: files.table(c.Candles),
		DepthLevels: c.DepthLevels, Interval: interval, From: c.From, To: c.To,
	}
	books, summary := files.table(c.Books), files.create(c.Summary)
	if files.err != nil {
		return files.err
	}
	r, err := replay.Open(ctx, options)
	if err != nil {
		return err
	}
	defer r.Close()

	started, endProgress := time.Now(), showProgress(r.Progress, files.useTerminal())
	damage := r.Run(ctx)
	endProgress()
	if !r.HasResults() {
		return damage
	}
	if err := writeResults(r, books, summary); err != nil {
		return err
	}
	if err := files.commit(); err != nil {
		return err
	}
	for _, channel := range r.Summary().Channels {
		notify(fmt.Sprintf("%s: %d messages, %d trades, %d gaps, %d malformed, %d inconsistent in %v; books are %s", channel.Name,
			channel.Messages, channel.Trades, channel.Gaps, channel.Malformed, channel.Inconsistent,
			time.Since(started).Round(time.Millisecond), channel.Standing()))
		if stray := channel.Counters.Lines[0].Stray + channel.Counters.Lines[1].Stray; stray > 0 {
			notify(fmt.Sprintf("%s: %d packets were of another session or jumped far ahead", channel.Name, stray))
		}
		channel.WriteLosses(os.Stderr)
	}
	if r.AwaitReading(); c.Hold {
		notify("holding the ring until interrupted")
		<-ctx.Done()
	}
	return damage
}

func writeResults(r *replay.Replay, books export.Output, summary io.Writer) (err error) {
	if books.Writer != nil {
		err = books.WriteBooks(r.Books())
	}
	if summary != nil && err == nil {
		err = export.WriteJSON(summary, r.Summary())
	}
	return err
}
