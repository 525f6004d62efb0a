package venues

import (
	"context"
	"fmt"
	"io"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/cme"
	"github.com/twinfeed/twinfeed/bench/sim/iex"
	"github.com/twinfeed/twinfeed/bench/sim/mbl"
	"github.com/twinfeed/twinfeed/bench/sim/nasdaq"
	"github.com/twinfeed/twinfeed/feed/outfile"
)

func all() []*Protocol {
	return []*Protocol{
		{
			Name: "itch",
			open: func(options Options) (*Venue, error) { return ofNasdaq(nasdaq.New(options.Options)) },
			writeDayFile: func(ctx context.Context, options Options, path string) (*Venue, error) {
				return ofNasdaq(nasdaq.WriteDayFile(ctx, options.Options, path))
			},
		},
		{Name: "deep", open: openIEX, keepsSessionID: true},
		{Name: "mdp3", Transport: Loops, ChannelID: cme.ChannelID, open: openCME},
		{Name: "mbl", Transport: Queue, open: openMBL, writeDayFile: writeJSONLines},
	}
}

func onLines(venue *sim.Venue, writeBooks func(io.Writer) error) *Venue {
	return &Venue{
		Venue: venue, WriteBooks: writeBooks,
		listen: func(at Addresses) (*Server, error) { return ofNetwork(sim.Listen(venue, at.NetworkOptions)) },
	}
}

func ofNetwork(network *sim.Network, err error) (*Server, error) {
	if err != nil {
		return nil, err
	}
	server := &Server{runner: network}
	for _, service := range []sim.Service{sim.Replay, sim.Rerequest, sim.Snapshot} {
		if address := network.Address(service); address != "" {
			server.Services = append(server.Services, fmt.Sprintf("%v server on %s", service, address))
		}
	}
	return server, nil
}

func ofNasdaq(venue *nasdaq.Venue, err error) (*Venue, error) {
	if err != nil {
		return nil, err
	}
	return onLines(venue.Venue, func(w io.Writer) error { return venue.Model().WriteBooks(w) }), nil
}

func openIEX(options Options) (*Venue, error) {
	venue, err := iex.New(iex.Options{Options: options.Options, KeepSessionID: options.KeepSessionID})
	if err != nil {
		return nil, err
	}
	return onLines(venue.Venue, func(w io.Writer) error { return venue.Model().WriteBooks(w) }), nil
}

func openCME(options Options) (*Venue, error) {
	venue, err := cme.New(options.Options)
	if err != nil {
		return nil, err
	}
	return onLines(venue.Venue, func(w io.Writer) error { return venue.Model().WriteBooks(w) }), nil
}

func openMBL(options Options) (*Venue, error) {
	engine, err := mbl.New(mbl.Options{Options: options.Options})
	if err != nil {
		return nil, err
	}
	return &Venue{Venue: engine.Venue, WriteBooks: engine.WriteBooks, listen: func(at Addresses) (*Server, error) {
		server, err := mbl.Listen(engine, mbl.ServerOptions{Address: at.Queue, Subject: at.Subject, Linger: at.Linger})
		if err != nil {
			return nil, err
		}
		return &Server{server, []string{"queue on " + server.URL()}}, nil
	}}, nil
}

func writeJSONLines(ctx context.Context, options Options, path string) (*Venue, error) {
	engine, err := mbl.New(mbl.Options{Options: options.Options})
	if err != nil {
		return nil, err
	}
	venue := &Venue{Venue: engine.Venue, WriteBooks: engine.WriteBooks}
	return venue, outfile.Write(path, func(w io.Writer) error { return engine.WriteLines(ctx, w) })
}
