package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/twinfeed/twinfeed/publish/monitor"
)

type metricsCommand struct {
	Ring   []string `required:"" sep:"none" placeholder:"NAME" help:"A ring to report on; give it again for more. It need not exist yet."`
	Listen string   `default:"127.0.0.1:9400" placeholder:"ADDR" help:"Where to serve /metrics. Without a host it is loopback (default ${default})."`
}

func (c *metricsCommand) Run(ctx context.Context) error {
	listener, err := monitor.Listen(c.Listen)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	announce(log, "serving", "url", "http://"+listener.Addr().String()+"/metrics")
	return monitor.Serve(ctx, listener, c.Ring, log)
}
