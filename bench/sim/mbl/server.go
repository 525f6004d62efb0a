package mbl

import (
	"cmp"
	"context"
	"time"
)

// DefaultSubject is where an engine publishes unless it is told otherwise.
const DefaultSubject = "mbl"

// slice bounds the venue time of one step, so that a rate beyond reach cannot
// keep Run from its context.
const slice = 5 * time.Millisecond

// ServerOptions say where to publish.
type ServerOptions struct {
	Address string // on loopback; default any port of 127.0.0.1
	Subject string
	Linger  time.Duration // how long to serve after the last message; 0 is until the context ends
}

// Server plays an engine into a broker by the real clock.
type Server struct {
	broker  *Broker
	engine  *Engine
	options ServerOptions
	sent    chan struct{}
}

// Listen starts the broker. Nothing is published until Run.
func Listen(engine *Engine, options ServerOptions) (*Server, error) {
	broker, err := StartBroker(options.Address)
	if err != nil {
		return nil, err
	}
	options.Subject = cmp.Or(options.Subject, DefaultSubject)
	return &Server{broker: broker, engine: engine, options: options, sent: make(chan struct{})}, nil
}

// URL is the url of the handler's channel.
func (s *Server) URL() string { return s.broker.URL() }

// Sent is closed once Run publishes no more. The engine may be read from then on.
func (s *Server) Sent() <-chan struct{} { return s.sent }

// Close stops the broker of a server that is not running.
func (s *Server) Close() { s.broker.Stop() }

// Run publishes the flow, lingers and closes. The end of the context is no error.
func (s *Server) Run(ctx context.Context) error {
	defer s.Close()
	err := s.publish(ctx)
	close(s.sent)
	if err == nil && s.options.Linger > 0 {
		pause(ctx, s.options.Linger)
	} else if err == nil {
		<-ctx.Done()
	}
	return err
}

func (s *Server) publish(ctx context.Context) (err error) {
	options, started := s.engine.Options(), time.Now()
	outage := options.Delay + options.Faults.OutageAfter
	for elapsed := time.Duration(0); err == nil && ctx.Err() == nil && !s.engine.Done(); {
		elapsed = min(time.Since(started), elapsed+slice)
		if down := elapsed >= outage && elapsed < outage+options.Faults.OutageFor; down {
			s.broker.Stop()
		} else if s.broker.server == nil {
			err = s.broker.Start()
		}
		s.engine.Step(options.StartNs+int64(elapsed), func(message []byte) {
			err = cmp.Or(err, s.broker.Publish(s.options.Subject, message))
		})
		pause(ctx, min(time.Duration(s.engine.NextDueNs()-options.StartNs), elapsed+slice)-time.Since(started))
	}
	return cmp.Or(err, s.broker.Flush())
}

func pause(ctx context.Context, span time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
}
