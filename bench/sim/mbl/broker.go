package mbl

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/twinfeed/twinfeed/bench/sim"
)

const startTimeout = 10 * time.Second

// Broker is an embedded NATS server on loopback, and a publisher's connection to it.
type Broker struct {
	address netip.AddrPort
	server  *server.Server
	conn    *nats.Conn
}

// StartBroker serves on a loopback address. Port 0, or no address, takes any port.
func StartBroker(address string) (*Broker, error) {
	at, err := netip.ParseAddrPort(cmp.Or(address, "127.0.0.1:0"))
	if err != nil || !at.Addr().IsLoopback() {
		return nil, fmt.Errorf("%w: the queue needs a loopback address and a port, as in 127.0.0.1:4222", sim.ErrOptions)
	}
	b := &Broker{address: at}
	if err := b.Start(); err != nil {
		return nil, err
	}
	return b, nil
}

// Start serves again after Stop, on the same port.
func (b *Broker) Start() (err error) {
	// The server would only log why it cannot listen.
	probe, err := net.Listen("tcp", b.address.String())
	if err != nil {
		return err
	}
	b.address = probe.Addr().(*net.TCPAddr).AddrPort()
	probe.Close()
	b.server, err = server.NewServer(&server.Options{Host: b.address.Addr().String(), Port: int(b.address.Port()), NoLog: true, NoSigs: true})
	if err != nil {
		return err
	}
	if b.server.Start(); !b.server.ReadyForConnections(startTimeout) {
		err = fmt.Errorf("the NATS server did not start on %v", b.address)
	} else {
		b.conn, err = nats.Connect(b.URL(), nats.NoReconnect())
	}
	if err != nil {
		b.Stop()
	}
	return err
}

// Stop drops every client. It does nothing if the broker is stopped.
func (b *Broker) Stop() {
	if b.server != nil {
		b.conn.Close()
		b.server.Shutdown()
		b.server.WaitForShutdown()
		b.server, b.conn = nil, nil
	}
}

// URL is what a subscriber connects to.
func (b *Broker) URL() string { return "nats://" + b.address.String() }

// Publish sends a message, which is lost if the broker is stopped.
func (b *Broker) Publish(subject string, message []byte) error {
	if b.conn == nil {
		return nil
	}
	return b.conn.Publish(subject, message)
}

// Flush waits until the server has handled all that was published.
func (b *Broker) Flush() error {
	if b.conn == nil {
		return nil
	}
	return b.conn.Flush()
}
