package wsclient

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
)

const maxMessageBytes = 64 << 20

type request struct {
	Op       string              `json:"op"`
	ID       string              `json:"id,omitempty"`
	Channels []string            `json:"channels"`
	Resume   map[string]position `json:"resume,omitempty"`
}

// handshakeError is an HTTP answer in place of a session.
type handshakeError struct {
	status     int
	retryAfter time.Duration
}

func (e *handshakeError) Error() string {
	return fmt.Sprintf("the gateway answered %d %s", e.status, http.StatusText(e.status))
}

func (e *handshakeError) Is(target error) bool {
	return target == ErrRefused && (e.status == http.StatusUnauthorized || e.status == http.StatusForbidden)
}

// connection is one session.
type connection struct {
	net.Conn
	reader        wsutil.Reader
	silence       time.Duration
	opened, heard time.Time
}

func dial(ctx context.Context, url string, options *Options) (*connection, error) {
	var refusal *handshakeError
	dialer := ws.Dialer{Timeout: options.Silence, TLSConfig: options.TLS, OnStatusError: func(status int, _ []byte, text io.Reader) {
		refusal = &handshakeError{status: status}
		if response, err := http.ReadResponse(bufio.NewReader(text), nil); err == nil {
			seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
			refusal.retryAfter = time.Duration(seconds) * time.Second
		}
	}}
	if options.Token != "" {
		dialer.Header = ws.HandshakeHeaderHTTP{"Authorization": {"Bearer " + options.Token}}
	}
	conn, buffered, _, err := dialer.Dial(ctx, url)
	if refusal != nil {
		return nil, refusal
	} else if err != nil {
		return nil, err
	}
	if buffered == nil {
		buffered = bufio.NewReader(conn)
	}
	c := &connection{Conn: conn, silence: options.Silence, opened: time.Now()}
	c.reader = wsutil.Reader{
		Source: buffered, State: ws.StateClientSide, MaxMessageSize: maxMessageBytes,
		OnIntermediate: wsutil.ControlFrameHandler(conn, ws.StateClientSide),
	}
	return c, nil
}

// send leaves a failure for read to report.
func (c *connection) send(r request) {
	text, _ := json.Marshal(r) // of our own types
	_ = c.SetWriteDeadline(time.Now().Add(c.silence))
	if wsutil.WriteClientText(c, text) != nil {
		_ = c.Close()
	}
}

// read returns the next message. Pings are answered, but do not put off the
// deadline: they would go on even if the gateway no longer read its rings.
func (c *connection) read(ctx context.Context) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	_ = c.SetDeadline(time.Now().Add(c.silence))
	for {
		header, err := c.reader.NextFrame()
		if err != nil {
			return nil, err
		}
		if !header.OpCode.IsControl() {
			c.heard = time.Now()
			return io.ReadAll(&c.reader)
		}
		if err := c.reader.OnIntermediate(header, &c.reader); err != nil {
			return nil, err
		}
	}
}
