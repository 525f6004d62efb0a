package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/twinfeed/twinfeed/handler/config"
	"github.com/twinfeed/twinfeed/handler/explain"
	"github.com/twinfeed/twinfeed/handler/replay"
	"github.com/twinfeed/twinfeed/publish/export"
)

type explainCommand struct {
	Files []string `arg:"" name:"file" help:"A recording, captures or a day file, as for replay."`

	Symbol   string        `required:"" placeholder:"S" help:"The book, as SYMBOL or SYMBOL@channel."`
	At       export.Moment `required:"" placeholder:"TIME" help:"The moment: 09:30:00.25 in the venue's zone, RFC 3339 or Unix nanoseconds."`
	Messages uint16        `default:"20" placeholder:"N" help:"How many messages to show (default ${default})."`
	Depth    uint16        `default:"10" placeholder:"N" help:"Levels a side; 0 for all (default ${default})."`
	Config   string        `placeholder:"FILE" help:"Take channels, lines and limits from a configuration."`
	Date     time.Time     `format:"2006-01-02" placeholder:"YYYY-MM-DD" help:"The trading day, if not that of the capture or the file's name."`
}

func (c *explainCommand) Run(ctx context.Context) (err error) {
	witness := explain.New(explain.Question{Symbol: c.Symbol, At: c.At, Messages: int(c.Messages), Depth: int(c.Depth)})
	options := replay.Options{Files: c.Files, Date: c.Date, Watcher: witness, Notify: notify}
	if c.Config != "" {
		if options.Config, err = config.Load(c.Config); err != nil {
			return err
		}
	}
	r, err := replay.Open(ctx, options)
	if err != nil {
		return err
	}
	defer r.Close()
	endProgress := showProgress(r.Progress, false)
	damage := r.Run(ctx)
	endProgress()
	if !r.HasResults() {
		return damage
	}
	return errors.Join(damage, witness.WriteText(os.Stdout))
}
