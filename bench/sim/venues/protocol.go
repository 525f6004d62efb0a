// Package venues is the one list of the protocols that the simulator speaks.
package venues

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// Options describe a run of any venue.
type Options struct {
	sim.Options
	KeepSessionID bool
}

// Addresses say where a venue of any Transport sends and listens.
type Addresses struct {
	sim.NetworkOptions
	Queue, Subject string
}

// Transport is how a venue reaches a handler.
type Transport int

// The transports.
const (
	Lines Transport = iota // A and B, with recovery servers
	Loops                  // A and B, with TCP replay and loops of snapshots and definitions
	Queue
)

// Protocol is one kind of simulated venue.
type Protocol struct {
	Name      string
	Transport Transport
	ChannelID string // if the handler must be told one

	keepsSessionID bool
	open           func(Options) (*Venue, error)
	writeDayFile   func(ctx context.Context, options Options, path string) (*Venue, error)
}

// Venue is a run of a Protocol.
type Venue struct {
	*sim.Venue
	// WriteBooks writes the model's books as they then are.
	WriteBooks func(io.Writer) error

	listen func(Addresses) (*Server, error)
}

// Server is a venue on sockets.
type Server struct {
	runner
	Services []string // what listens where, for a person to read
}

type runner interface {
	Run(context.Context) error
	Sent() <-chan struct{}
}

// Find returns the protocol of a name.
func Find(name string) (*Protocol, error) {
	var names []string
	for _, p := range all() {
		if p.Name == name {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return nil, fmt.Errorf("unknown protocol %q; the choices are: %s", name, strings.Join(names, ", "))
}

func (p *Protocol) lacks(what string) error {
	return fmt.Errorf("%w: %s has no %s", sim.ErrOptions, p.Name, what)
}

func (p *Protocol) newVenue(options Options, at Addresses) (*Venue, error) {
	switch queued := p.Transport == Queue; {
	case options.KeepSessionID && !p.keepsSessionID:
		return nil, p.lacks("session id to keep")
	case !queued && at.Queue+at.Subject != "":
		return nil, p.lacks("queue")
	case p.Transport == Loops && at.Rerequest+at.Snapshot != "":
		return nil, p.lacks("server but replay: its snapshots go on a loop")
	case p.Transport != Loops && options.Faults.ResetAfter > 0:
		return nil, p.lacks("channel reset")
	case queued && at.NetworkOptions != sim.NetworkOptions{Linger: at.Linger}:
		return nil, p.lacks("lines or recovery servers")
	}
	return p.open(options)
}

// Listen opens a new venue's sockets. Follow it with the server's Run.
func (p *Protocol) Listen(options Options, at Addresses) (*Venue, *Server, error) {
	venue, err := p.newVenue(options, at)
	if err != nil {
		return nil, nil, err
	}
	server, err := venue.listen(at)
	if err == nil && p.Transport == Loops {
		snapshots, definitions := at.Lines.Loops()
		server.Services = append(server.Services, fmt.Sprint("snapshot loop on ", snapshots), fmt.Sprint("definition loop on ", definitions))
	}
	return venue, server, err
}

// WriteCapture plays a new venue into a pcap or pcapng file.
func (p *Protocol) WriteCapture(ctx context.Context, options Options, path string, at Addresses) (*Venue, error) {
	venue, err := p.newVenue(options, at)
	if err != nil {
		return nil, err
	}
	if p.Transport == Queue {
		return nil, p.lacks("packets to capture")
	}
	return venue, sim.WriteCapture(ctx, venue.Venue, path, at.Lines)
}

// WriteDayFile plays a new venue into its own format of plain file.
func (p *Protocol) WriteDayFile(ctx context.Context, options Options, path string) (*Venue, error) {
	if p.writeDayFile == nil {
		return nil, p.lacks("day files")
	}
	return p.writeDayFile(ctx, options, path)
}
