package main

import (
	"errors"
	"os"
	"os/signal"

	"github.com/twinfeed/twinfeed/feed/venues"
	"github.com/twinfeed/twinfeed/handler/inspect"
	"github.com/twinfeed/twinfeed/publish/export"
)

type inspectCommand struct {
	Files []string `arg:"" name:"file" help:"Captures (pcap, pcapng), maybe gzip or zstd; - is standard input."`

	JSON   bool `name:"json" xor:"form" help:"Print one JSON object."`
	Config bool `xor:"form" help:"Print only a configuration to start from."`
}

func (c *inspectCommand) Run() error {
	signal.Reset(stopSignals()...) // there is nothing to clean up
	inspection, err := inspect.Open(c.Files, venues.All())
	if err != nil {
		return err
	}
	defer inspection.Close()
	endProgress := showProgress(inspection.Progress, false)
	report, damage := inspection.Run()
	endProgress()
	switch {
	case report == nil:
	case c.JSON:
		err = export.WriteJSON(os.Stdout, report)
	case c.Config:
		err = report.WriteConfig(os.Stdout)
	default:
		err = report.WriteText(os.Stdout)
	}
	return errors.Join(damage, err)
}
