package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/twinfeed/twinfeed/publish/ring"
)

const (
	controlVersion = 1
	// More operators than maxOperators wait their turn.
	maxOperators    = 16
	maxControlBytes = 64 << 10
	requestPatience = 5 * time.Second
	acceptPause     = time.Second
)

// A connection to the control socket carries one request and one answer, as JSON.
type (
	request struct {
		Version int    `json:"version"`
		Resync  string `json:"resync"`
	}
	answer struct {
		Error string `json:"error,omitempty"`
	}
)

// Resync has the handler of a ring reload a channel's books, and waits for the
// outcome. The handler goes on with it if the context ends first.
func Resync(ctx context.Context, ringName, channel string) error {
	conn, err := ring.DialControl(ctx, ringName)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var a answer
	if err = json.NewEncoder(conn).Encode(request{controlVersion, channel}); err == nil {
		err = json.NewDecoder(io.LimitReader(conn, maxControlBytes)).Decode(&a)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("no outcome yet (%w); the request stands, and the handler's log will have it", context.Cause(ctx))
	case err != nil:
		return errors.New("the handler stopped before the resync had ended")
	case a.Error != "":
		return errors.New(a.Error)
	}
	return nil
}

// serveControl answers operators until the context ends.
func (h *Handler) serveControl(ctx context.Context) {
	defer context.AfterFunc(ctx, h.control.Close)()
	var group sync.WaitGroup
	defer group.Wait()
	for places := make(chan struct{}, maxOperators); ctx.Err() == nil; {
		conn, err := h.control.Accept()
		if err != nil { // out of descriptors, or closed
			select {
			case <-ctx.Done():
			case <-time.After(acceptPause):
			}
			continue
		}
		places <- struct{}{}
		group.Go(func() {
			h.answer(ctx, conn)
			<-places
		})
	}
}

func (h *Handler) answer(ctx context.Context, conn net.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	var r request
	_ = conn.SetReadDeadline(time.Now().Add(requestPatience))
	if json.NewDecoder(io.LimitReader(conn, maxControlBytes)).Decode(&r) != nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	go func() { // an operator who has left frees the place
		_, _ = io.Copy(io.Discard, conn)
		hangUp()
	}()
	var a answer
	if err := h.obey(ctx, r); ctx.Err() != nil {
		return
	} else if err != nil {
		a.Error = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(a)
}

func (h *Handler) obey(ctx context.Context, r request) error {
	if r.Version != controlVersion {
		return fmt.Errorf("the handler takes requests of version %d; use the twinfeed that it runs", controlVersion)
	}
	var names []string
	for _, t := range h.threads {
		for i := range t.channels {
			if names = append(names, t.channels[i].Name); t.channels[i].Name == r.Resync {
				return t.resync(ctx, i)
			}
		}
	}
	return fmt.Errorf("there is no channel %q; the handler has %s", r.Resync, strings.Join(names, ", "))
}
