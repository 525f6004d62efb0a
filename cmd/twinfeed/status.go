package main

import (
	"os"

	"github.com/twinfeed/twinfeed/publish/export"
)

type statusCommand struct {
	ringFlag
	JSON bool `name:"json" help:"Print one JSON object with every counter."`
}

func (c *statusCommand) Run() error {
	report, err := export.ReadStatus(c.Ring)
	if err != nil {
		return err
	}
	if c.JSON {
		return export.WriteJSON(os.Stdout, report)
	}
	return report.WriteText(os.Stdout)
}
