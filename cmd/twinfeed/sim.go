package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/venues"
	"github.com/twinfeed/twinfeed/feed/outfile"
)

type simCommand struct {
	Protocol    string        `default:"itch" help:"The venue's protocol: itch, deep, mdp3 or mbl."`
	Seed        uint64        `default:"1" help:"Decides the order flow and every fault."`
	Symbols     int           `placeholder:"N" help:"Number of symbols (default 20)."`
	LiveOrders  int           `placeholder:"N" help:"Most orders resting at once (default 100 per symbol)."`
	Rate        int           `placeholder:"N" help:"Mean messages a second (default 10000)."`
	Batch       int           `placeholder:"N" help:"Mean messages in a packet (default 3)."`
	Messages    uint64        `placeholder:"N" help:"End the flow after this many messages."`
	For         time.Duration `placeholder:"D" help:"End the flow after this long."`
	Delay       time.Duration `placeholder:"D" help:"Send only heartbeats for this long first."`
	Heartbeat   time.Duration `placeholder:"D" help:"Silence before a heartbeat (default 1s)."`
	AlreadySent uint64        `placeholder:"N" help:"Start this many messages into the session."`
	Start       time.Time     `placeholder:"TIME" help:"Venue time at the start, as RFC 3339 (default now; in files, 2026-01-05T09:30:00-05:00)."`

	A         netip.AddrPort `group:"Lines" placeholder:"IP:PORT" help:"Line A: a multicast group or a loopback address (default 239.77.1.1:26400)."`
	B         netip.AddrPort `group:"Lines" placeholder:"IP:PORT" help:"Line B (default 239.77.1.2:26400)."`
	Interface string         `group:"Lines" placeholder:"NAME" help:"Interface to send on. Required for multicast."`
	TTL       int            `group:"Lines" name:"ttl" placeholder:"N" help:"Multicast TTL: 0 stays on this host (default), 1 reaches the link."`
	Linger    time.Duration  `group:"Lines" default:"3s" help:"Keep serving this long after the last message; 0 is until interrupted."`

	Queue   string `group:"Queue (mbl)" placeholder:"ADDR" help:"Serve NATS on this loopback address (default any port)."`
	Subject string `group:"Queue (mbl)" placeholder:"NAME" help:"Subject to publish on (default mbl)."`

	Replay       string `group:"Recovery" placeholder:"ADDR" help:"Serve retransmission over TCP here."`
	Rerequest    string `group:"Recovery" placeholder:"ADDR" help:"Serve retransmission over UDP here."`
	Snapshot     string `group:"Recovery" placeholder:"ADDR" help:"Serve snapshots here."`
	User         string `group:"Recovery" placeholder:"NAME" help:"User that logins must give (default DEMO)."`
	PasswordEnv  string `group:"Recovery" placeholder:"NAME" help:"Environment variable with the password (default a blank password)."`
	ReplayWindow uint64 `group:"Recovery" placeholder:"N" help:"How many messages back retransmission reaches (default 4194304)."`

	Books   string `group:"Files" placeholder:"FILE" help:"Write the final books as CSV; - is standard output."`
	Capture string `group:"Files" placeholder:"FILE" help:"Write both lines to a .pcap or .pcapng file and send nothing."`
	DayFile string `group:"Files" placeholder:"FILE" help:"Write a day file (itch) or JSON Lines (mbl) and send nothing."`

	Faults simFaultFlags `embed:"" group:"Faults (P is a probability)"`
}

type simFaultFlags struct {
	Moderate bool `name:"faults" help:"Use a moderate mix for the faults not given."`

	LossA           float64       `placeholder:"P" help:"Lose a packet on A."`
	LossB           float64       `placeholder:"P" help:"Lose a packet on B."`
	LossBoth        float64       `placeholder:"P" help:"Lose the same messages on both lines."`
	LossLoop        float64       `placeholder:"P" help:"Lose a packet of a loop (mdp3)."`
	LossRun         int           `placeholder:"N" help:"Each loss takes up to this many in a row (default 1)."`
	Reorder         float64       `placeholder:"P" help:"Hold a packet back."`
	Duplicate       float64       `placeholder:"P" help:"Send a packet twice."`
	ReorderDelay    time.Duration `placeholder:"D" help:"Longest wait of a held packet or a copy (default 1ms)."`
	Burst           float64       `placeholder:"P" help:"Send a burst in place of a packet."`
	BurstSize       int           `placeholder:"N" help:"Messages in a burst (default 500)."`
	Repack          bool          `help:"Pack the messages differently on each line."`
	Skew            time.Duration `placeholder:"D" help:"How far B runs behind A; negative delays A."`
	NewSessionAfter uint64        `placeholder:"N" help:"Start a new session after this many messages."`
	KeepSessionID   bool          `name:"keep-session-id" help:"The new session restarts at 1 under the same id (deep)."`
	SwitchLag       time.Duration `placeholder:"D" help:"How long one line stays in the old session (default 20ms)."`
	ResetAfter      uint64        `placeholder:"N" help:"Reset the channel after this many packets (mdp3)."`
	OutageAfter     time.Duration `placeholder:"D" help:"When the outage starts."`
	OutageFor       time.Duration `placeholder:"D" help:"Silence both lines for this long."`

	Replay         simServerFaultFlags `embed:"" prefix:"replay-"`
	Rerequest      simServerFaultFlags `embed:"" prefix:"rerequest-"`
	Snapshot       simServerFaultFlags `embed:"" prefix:"snapshot-"`
	OldSnapshot    float64             `placeholder:"P" help:"Serve an out-of-date snapshot."`
	OldSnapshotAge uint64              `placeholder:"N" help:"Its age in messages (default 1000)."`
}

type simServerFaultFlags struct {
	Stall   float64 `placeholder:"P" help:"This server stalls on a request."`
	Refuse  float64 `placeholder:"P" help:"This server refuses a request."`
	Halfway float64 `placeholder:"P" help:"This server stops halfway through an answer."`
}

func (f simFaultFlags) faults() sim.Faults {
	faults := sim.Faults{
		LossA: f.LossA, LossB: f.LossB, LossBoth: f.LossBoth, LossLoop: f.LossLoop, LossRun: f.LossRun,
		Reorder: f.Reorder, Duplicate: f.Duplicate, ReorderDelay: f.ReorderDelay,
		Burst: f.Burst, BurstSize: f.BurstSize, Repack: f.Repack, Skew: f.Skew,
		NewSessionAfter: f.NewSessionAfter, SwitchLag: f.SwitchLag, ResetAfter: f.ResetAfter,
		OutageAfter: f.OutageAfter, OutageFor: f.OutageFor,
		Replay: sim.ServerFaults(f.Replay), Rerequest: sim.ServerFaults(f.Rerequest), Snapshot: sim.ServerFaults(f.Snapshot),
		OldSnapshot: f.OldSnapshot, OldSnapshotAge: f.OldSnapshotAge,
	}
	if f.Moderate {
		return faults.Or(sim.ModerateFaults())
	}
	return faults
}

func (c *simCommand) Run(ctx context.Context) error {
	protocol, err := venues.Find(c.Protocol)
	if err != nil {
		return usageError{err}
	}
	password, isSet := os.LookupEnv(c.PasswordEnv)
	if c.PasswordEnv != "" && !isSet {
		return usageError{fmt.Errorf("--password-env: %s is not set", c.PasswordEnv)}
	}
	options := sim.Options{
		Seed: c.Seed, Symbols: c.Symbols, LiveOrders: c.LiveOrders, Rate: c.Rate, Batch: c.Batch,
		Messages: c.Messages, For: c.For, Delay: c.Delay, Heartbeat: c.Heartbeat, AlreadySent: c.AlreadySent,
		User: c.User, Password: password, ReplayWindow: c.ReplayWindow, Faults: c.Faults.faults(),
	}
	if !c.Start.IsZero() {
		options.StartNs = c.Start.UnixNano()
	}
	run := c.serve
	if c.Capture != "" || c.DayFile != "" {
		run = c.writeFiles
	}
	err = run(ctx, protocol, venues.Options{Options: options, KeepSessionID: c.Faults.KeepSessionID})
	if errors.Is(err, sim.ErrOptions) {
		return usageError{err}
	}
	return err
}

func (c *simCommand) writeFiles(ctx context.Context, protocol *venues.Protocol, options venues.Options) (err error) {
	if c.Interface+c.Replay+c.Rerequest+c.Snapshot+c.Queue != "" {
		return usageError{errors.New("--capture and --day-file open no socket: drop --interface and the server addresses")}
	}
	var venue *venues.Venue
	if c.DayFile != "" {
		if venue, err = protocol.WriteDayFile(ctx, options, c.DayFile); err != nil {
			return err
		}
	}
	if c.Capture != "" {
		if venue, err = protocol.WriteCapture(ctx, options, c.Capture, c.addresses()); err != nil {
			return err
		}
	}
	return c.report(venue)
}

func (c *simCommand) addresses() venues.Addresses {
	return venues.Addresses{Queue: c.Queue, Subject: c.Subject, NetworkOptions: sim.NetworkOptions{
		Lines: sim.Destinations{c.A, c.B}, Interface: c.Interface, TTL: c.TTL, Linger: c.Linger,
		Replay: c.Replay, Rerequest: c.Rerequest, Snapshot: c.Snapshot,
	}}
}

func (c *simCommand) serve(ctx context.Context, protocol *venues.Protocol, options venues.Options) error {
	if c.Start.IsZero() {
		options.StartNs = time.Now().UnixNano()
	}
	venue, server, err := protocol.Listen(options, c.addresses())
	if err != nil {
		return err
	}
	for _, service := range server.Services {
		fmt.Fprintf(os.Stderr, "sim: %s\n", service)
	}
	fmt.Fprintf(os.Stderr, "sim: sending session %s\n", venue.Session().Name)
	reported := make(chan error)
	go func() {
		<-server.Sent()
		reported <- c.report(venue)
	}()
	return errors.Join(server.Run(ctx), <-reported)
}

func (c *simCommand) report(venue *venues.Venue) error {
	session := venue.Session()
	fmt.Fprintf(os.Stderr, "sim: session %s stopped at message %d\n", session.Name, session.Next()-1)
	if c.Books == "" {
		return nil
	}
	return outfile.Write(c.Books, venue.WriteBooks)
}
