package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"time"

	"github.com/twinfeed/twinfeed/publish/gateway"
)

type gatewayCommand struct {
	Ring          []string `sep:"none" placeholder:"NAME" help:"A ring to serve; give it again for more."`
	Listen        string   `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Where to serve. Without a host it is loopback (default ${default})."`
	MetricsListen string   `placeholder:"ADDR" help:"Serve /metrics and /sessions here."`

	Relay           []string `group:"Relays" xor:"tier" placeholder:"URL" help:"Also publish the rings for relays on these NATS servers."`
	RelayListen     string   `group:"Relays" xor:"tier" placeholder:"ADDR" help:"The same on an embedded server. Without a host it is loopback; elsewhere it needs credentials."`
	From            []string `group:"Relays" xor:"tier" placeholder:"URL" help:"Be a relay: serve an origin's rings from these NATS servers."`
	RelayName       []string `group:"Relays" placeholder:"NAME" help:"The origin's name on the cluster (default main). A relay may follow several."`
	NATSCredentials string   `group:"Relays" name:"nats-credentials" placeholder:"FILE" help:"Holds USER:PASSWORD, a token or an NKey seed, or is a .creds file."`
	NATSCA          string   `group:"Relays" name:"nats-ca" placeholder:"FILE" help:"Use TLS, and trust these roots."`
	NATSCert        string   `group:"Relays" name:"nats-cert" and:"nats-tls" placeholder:"FILE" help:"Use TLS, and show this certificate."`
	NATSKey         string   `group:"Relays" name:"nats-key" and:"nats-tls" placeholder:"FILE" help:"Its private key."`

	State     string        `group:"State" placeholder:"DIR" help:"Keep tickers and candles in this folder across a restart."`
	SaveEvery time.Duration `group:"State" placeholder:"D" help:"How often to save them, besides at a clean stop (default 1m)."`

	Origin    []string `group:"Access" placeholder:"URL" help:"Another site whose pages may connect, such as https://desk.example.com."`
	TokenFile string   `group:"Access" placeholder:"FILE" help:"Require one of the bearer tokens in this file, one on a line."`
	TLSCert   string   `group:"Access" name:"tls-cert" and:"tls" placeholder:"FILE" help:"Serve TLS with this certificate chain."`
	TLSKey    string   `group:"Access" name:"tls-key" and:"tls" placeholder:"FILE" help:"Its private key."`

	MaxSessions      int           `group:"Limits" placeholder:"N" help:"Open sessions (default 20000)."`
	MaxSubscriptions int           `group:"Limits" placeholder:"N" help:"Subscriptions of one session (default 2000)."`
	QueueKiB         int           `group:"Limits" name:"queue-kib" placeholder:"N" help:"Events that may wait for one session before it is closed (default 8192)."`
	AdmitRate        int           `group:"Limits" placeholder:"N" help:"New sessions a second (default 2000)."`
	QueryRate        int           `group:"Limits" placeholder:"N" help:"REST queries a second from one address (default 500)."`
	StallTimeout     time.Duration `group:"Limits" placeholder:"D" help:"How long a session may take nothing before it is closed (default 10s)."`
	Spin             bool          `group:"Limits" help:"Give a core to reading the rings, which saves up to 1 ms."`
}

func (c *gatewayCommand) Validate() error {
	if min(c.MaxSessions, c.MaxSubscriptions, c.QueueKiB, c.AdmitRate, c.QueryRate) < 0 || min(c.StallTimeout, c.SaveEvery) < 0 {
		return errors.New("limits must be above zero")
	}
	options := gateway.Options{Rings: c.Ring, StateDir: c.State, Relays: c.relays()}
	return options.CheckSources()
}

func (c *gatewayCommand) relays() gateway.RelayOptions {
	return gateway.RelayOptions{
		To: c.Relay, Listen: c.RelayListen, From: c.From, Names: c.RelayName,
		CredentialsFile: c.NATSCredentials, CA: c.NATSCA, Cert: c.NATSCert, Key: c.NATSKey,
	}
}

func (c *gatewayCommand) Run(ctx context.Context) error {
	// Each collection scans every session's stacks, and a small heap has many a second.
	// These pages are never touched; they only let as much garbage gather first.
	defer runtime.KeepAlive(make([]byte, 32<<20))
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	g, err := gateway.Listen(gateway.Options{
		Rings: c.Ring, Relays: c.relays(), Listen: c.Listen, MetricsListen: c.MetricsListen, StateDir: c.State, SaveEvery: c.SaveEvery,
		Origins: c.Origin, TokenFile: c.TokenFile, TLSCert: c.TLSCert, TLSKey: c.TLSKey,
		MaxSessions: c.MaxSessions, MaxSubscriptions: c.MaxSubscriptions, QueueBytes: c.QueueKiB << 10,
		AdmitPerSecond: c.AdmitRate, QueriesPerSecond: c.QueryRate, StallTimeout: c.StallTimeout, Spin: c.Spin, Log: log,
	})
	if err != nil {
		return err
	}
	announce(log, "serving", "url", g.URL(), "metrics", g.MetricsURL())
	if url := g.RelayURL(); url != "" {
		log.Info("serving relays", "url", url)
	}
	return g.Run(ctx)
}
