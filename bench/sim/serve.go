package sim

import (
	"context"
	"errors"
	"net"
	"time"
)

const (
	// pollInterval is how often an idle connection is asked whether it has more to say.
	pollInterval = 2 * time.Millisecond
	// maxPeers bounds the datagram clients remembered. Requests from further ones are dropped.
	maxPeers = 1024
	// peerMemory is how long a datagram client is remembered, for answers that come late.
	peerMemory  = 5 * time.Second
	closeGrace  = 15 * time.Second
	bufferBytes = 64 << 10
)

func (n *Network) connect(service Service) (conn Conn) {
	n.Do(func() { conn = n.venue.Connect(service, n.nowNs()) })
	return conn
}

func (n *Network) read(conn Conn, buf []byte) (size int, err error) {
	n.Do(func() { size, err = conn.Read(buf, n.nowNs()) })
	return size, err
}

// write ignores a closed connection, which the next read reports.
func (n *Network) write(conn Conn, p []byte) { n.Do(func() { _ = conn.Write(p, n.nowNs()) }) }

func (n *Network) acceptStreams(ctx context.Context, service Service, listener net.Listener) {
	for ctx.Err() == nil {
		socket, err := listener.Accept()
		if err != nil {
			time.Sleep(pollInterval) // closed, or short of descriptors for now
			continue
		}
		n.servers.Go(func() { n.serveStream(ctx, service, socket) })
	}
}

func (n *Network) serveStream(ctx context.Context, service Service, socket net.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { socket.Close() })
	conn, heard := n.connect(service), make(chan struct{}, 1)
	n.servers.Go(func() {
		defer hangUp()
		n.forwardRequests(socket, conn, heard)
	})

	buf := make([]byte, bufferBytes)
	for ctx.Err() == nil {
		size, err := n.read(conn, buf)
		switch {
		case err != nil:
			closeAfterSending(ctx, socket)
			return
		case size > 0:
			if _, err := socket.Write(buf[:size]); err != nil {
				return
			}
		default:
			select {
			case <-heard:
			case <-time.After(pollInterval):
			}
		}
	}
}

func (n *Network) forwardRequests(socket net.Conn, conn Conn, heard chan<- struct{}) {
	buf := make([]byte, bufferBytes)
	for {
		size, err := socket.Read(buf)
		if err != nil {
			return
		}
		n.write(conn, buf[:size])
		select {
		case heard <- struct{}{}:
		default:
		}
	}
}

// closeAfterSending lets the client hang up first. Were the socket closed outright, a
// heartbeat from the client would reset it and discard the end of a download.
func closeAfterSending(ctx context.Context, socket net.Conn) {
	if err := socket.(*net.TCPConn).CloseWrite(); err != nil {
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(closeGrace):
	}
}

type peer struct {
	address net.Addr
	conn    Conn
	heard   time.Time
}

func (n *Network) serveDatagrams() {
	peers, buf := map[string]*peer{}, make([]byte, bufferBytes)
	for {
		var deadline time.Time
		if len(peers) > 0 {
			deadline = time.Now().Add(pollInterval)
		}
		_ = n.datagrams.SetReadDeadline(deadline) // fails only when closed, as the read will
		size, address, err := n.datagrams.ReadFrom(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			n.takeRequest(peers, address, buf[:size])
		}
		for key, p := range peers {
			n.sendAnswers(p, buf)
			if time.Since(p.heard) > peerMemory {
				delete(peers, key)
			}
		}
	}
}

func (n *Network) takeRequest(peers map[string]*peer, from net.Addr, request []byte) {
	p := peers[from.String()]
	if p == nil {
		if len(peers) == maxPeers {
			return
		}
		p = &peer{address: from, conn: n.connect(Rerequest)}
		peers[from.String()] = p
	}
	p.heard = time.Now()
	n.write(p.conn, request)
}

func (n *Network) sendAnswers(p *peer, buf []byte) {
	for size, _ := n.read(p.conn, buf); size > 0; size, _ = n.read(p.conn, buf) {
		_, _ = n.datagrams.WriteTo(buf[:size], p.address) // a lost answer is the client's to notice
	}
}
