package main

import (
	"context"
	"fmt"
	"time"

	"github.com/twinfeed/twinfeed/handler/live"
)

type resyncCommand struct {
	ringFlag
	Channel string        `arg:"" help:"The channel's name in the handler's configuration."`
	Wait    time.Duration `default:"6m" help:"How long to wait for the outcome."`
}

func (c *resyncCommand) Run(ctx context.Context) error {
	if c.Wait <= 0 {
		return usageError{fmt.Errorf("--wait is %v, and must be above zero", c.Wait)}
	}
	began := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, c.Wait, fmt.Errorf("waited %v", c.Wait))
	defer cancel()
	if err := live.Resync(ctx, c.Ring, c.Channel); err != nil {
		return err
	}
	_, err := fmt.Printf("%s was reloaded from a snapshot in %v\n", c.Channel, time.Since(began).Round(time.Millisecond))
	return err
}
