package main

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/twinfeed/twinfeed/publish/top"
)

type topCommand struct {
	ringFlag
	Interval time.Duration `default:"1s" placeholder:"D" help:"Time between updates, over which recent figures are taken (default ${default})."`
	Once     bool          `help:"Print once, after one interval."`
}

func (c *topCommand) Validate() error {
	if c.Interval < 10*time.Millisecond {
		return errors.New("--interval must be at least 10ms")
	}
	return nil
}

func (c *topCommand) Run(ctx context.Context) error {
	if c.Once || !term.IsTerminal(int(os.Stdout.Fd())) || os.Getenv("TERM") == "dumb" {
		return top.Print(ctx, os.Stdout, c.Ring, c.Interval, c.Once)
	}
	return top.Show(ctx, os.Stdin, os.Stdout, c.Ring, c.Interval)
}
