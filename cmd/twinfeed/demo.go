package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/twinfeed/twinfeed/bench/demo"
	"github.com/twinfeed/twinfeed/bench/netns"
	"github.com/twinfeed/twinfeed/bench/sim/venues"
)

type demoCommand struct {
	Protocol string        `default:"itch" help:"The venue's protocol: itch, deep, mdp3 or mbl."`
	For      time.Duration `placeholder:"D" help:"Stop after this long, and compare every book with the simulator's (default until interrupted)."`
	Seed     uint64        `default:"1" help:"Decides the order flow and every fault."`
	Listen   string        `placeholder:"ADDR" help:"Serve the page here (default 127.0.0.1:8080, or a free port if that is taken)."`
	Folder   string        `hidden:"" help:"Play the feed in this folder, whose ring the parent already serves."`
}

func (c *demoCommand) Run(ctx context.Context) error {
	if c.For < 0 {
		return usageError{errors.New("--for must be above zero")}
	}
	protocol, err := venues.Find(c.Protocol)
	if err != nil {
		return usageError{err}
	}
	options := demo.Options{Protocol: protocol, Folder: c.Folder, For: c.For, Seed: c.Seed, Out: os.Stdout, Multicast: netns.Inside()}
	if c.Folder != "" {
		return play(ctx, options)
	}
	// The gateway stays out of the feed's namespace, where no browser could reach it.
	return demo.Serve(ctx, c.Listen, func(ctx context.Context, folder, url string) error {
		fmt.Printf("The live page is at %s/\n", url)
		options.Folder = folder
		return play(ctx, options)
	})
}

// play runs the feed in a network namespace, making one if this process is in none.
func play(ctx context.Context, options demo.Options) error {
	if options.Multicast {
		// One Ctrl-C comes twice, from the terminal and through the parent, and
		// must not cut the cleaning up short.
		signal.Notify(make(chan os.Signal, 1), stopSignals()...)
		if err := netns.Enter(); err != nil {
			return err
		}
		return demo.Run(ctx, options)
	}
	args := slices.Concat(os.Args[1:], []string{"--folder", options.Folder})
	status, err := netns.Spawn(ctx, netns.Options{Args: args, Stdout: os.Stdout, Stderr: os.Stderr})
	switch {
	case errors.Is(err, netns.ErrForbidden):
		notify(err.Error() + ", so the demo uses unicast on 127.0.0.1 in place of multicast")
		return demo.Run(ctx, options)
	case err == nil && status != 0:
		return exitStatus(status)
	}
	return err
}
