package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/twinfeed/twinfeed/handler/doctor"
	"github.com/twinfeed/twinfeed/publish/export"
)

type doctorCommand struct {
	Config     string        `required:"" placeholder:"FILE" help:"The TOML configuration."`
	Listen     time.Duration `default:"2s" help:"How long to listen to the lines, and as long again if one is silent. 0 only joins them."`
	SkipLogins bool          `help:"Contact no recovery server or queue, as when another host is using the logins."`
	Peak       []uint32      `placeholder:"PACKETS,MESSAGES,BYTES" help:"A line's busiest millisecond, as inspect prints it. The default is like Nasdaq's."`
	JSON       bool          `name:"json" help:"Print one JSON object."`
}

func (c *doctorCommand) Validate() error {
	switch {
	case c.Listen < 0:
		return errors.New("--listen is negative")
	case c.Peak != nil && (len(c.Peak) != 3 || slices.Contains(c.Peak, 0)):
		return errors.New("--peak takes three numbers above zero, as in 175,1750,56000")
	}
	return nil
}

func (c *doctorCommand) Run(ctx context.Context) error {
	options := doctor.Options{Listen: c.Listen, SkipLogins: c.SkipLogins}
	if c.Peak != nil {
		options.Peak.Packets, options.Peak.Messages, options.Peak.Bytes = uint64(c.Peak[0]), uint64(c.Peak[1]), uint64(c.Peak[2])
	}
	report, err := doctor.Examine(ctx, c.Config, options)
	switch {
	case err != nil:
		return errors.New("interrupted")
	case c.JSON:
		err = export.WriteJSON(os.Stdout, report)
	default:
		err = report.WriteText(os.Stdout)
	}
	if err == nil && report.Failures > 0 {
		return exitStatus(exitFailed)
	}
	return err
}
