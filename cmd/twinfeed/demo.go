package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"time"

	"github.com/twinfeed/twinfeed/bench/demo"
	"github.com/twinfeed/twinfeed/bench/netns"
	"github.com/twinfeed/twinfeed/bench/sim/venues"
)

type demoCommand struct {
	Protocol string        `default:"itch" help:"The venue's protocol: itch, deep, mdp3 or mbl."`
	For      time.Duration `placeholder:"D" help:"Stop after this long, and compare every book with the simulator's (default until interrupted)."`
	Seed     uint64        `default:"1" help:"Decides the order flow and every fault."`
}

func (c *demoCommand) Run(ctx context.Context) error {
	if c.For < 0 {
		return usageError{errors.New("--for must be above zero")}
	}
	protocol, err := venues.Find(c.Protocol)
	if err != nil {
		return usageError{err}
	}
	options := demo.Options{Protocol: protocol, For: c.For, Seed: c.Seed, Out: os.Stdout, Multicast: netns.Inside()}
	if options.Multicast {
		// One Ctrl-C comes twice, from the terminal and through the parent, and
		// must not cut the cleaning up short.
		signal.Notify(make(chan os.Signal, 1), stopSignals()...)
		if err := netns.Enter(); err != nil {
			return err
		}
		return demo.Run(ctx, options)
	}
	status, err := netns.Reexec(ctx)
	switch {
	case errors.Is(err, netns.ErrForbidden):
		notify(err.Error() + ", so the demo uses unicast on 127.0.0.1 in place of multicast")
		return demo.Run(ctx, options)
	case err == nil && status != 0:
		return exitStatus(status)
	}
	return err
}
