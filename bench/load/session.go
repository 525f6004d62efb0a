package load

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

const upgradeRequest = "GET %s HTTP/1.1\r\nHost: %v\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" +
	"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"

type session struct {
	fd                   int
	channels             []string
	upgraded, subscribed bool
	partial              []byte // the start of a frame
	next                 int    // the number of the event that it should get next
	laggard              bool
}

func (s *session) dial(address netip.AddrPort, path string) error {
	if s.laggard {
		// The kernel would otherwise read megabytes on its behalf.
		if err := unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVBUF, laggardBufferBytes); err != nil {
			return err
		}
	}
	if err := unix.SetsockoptInt(s.fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1); err != nil {
		return err
	}
	if err := unix.Connect(s.fd, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}); err != nil {
		return err
	}
	if err := unix.SetNonblock(s.fd, true); err != nil {
		return err
	}
	return s.send(fmt.Appendf(nil, upgradeRequest, path, address))
}

func (s *session) send(data []byte) error {
	n, err := unix.SendmsgN(s.fd, data, nil, nil, unix.MSG_NOSIGNAL)
	if err == nil && n < len(data) {
		return errors.New("the server is not reading")
	}
	return err
}

// upgrade sends the request once the server's answer is whole, and returns what is left of data.
func (s *session) upgrade(data []byte, dialect *Dialect) (rest []byte, err error) {
	answer, rest, whole := bytes.Cut(data, []byte("\r\n\r\n"))
	if !whole {
		return data, nil
	}
	if !bytes.HasPrefix(answer, []byte("HTTP/1.1 101")) {
		return nil, fmt.Errorf("refused: %q", data)
	}
	s.upgraded = true
	return rest, s.send(clientFrame(dialect.opcode, dialect.request(s.channels)))
}

// close resets the connection, so that thousands of ports are free for the next run at once.
func (s *session) close() {
	_ = unix.SetsockoptLinger(s.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	_ = unix.Close(s.fd)
}
