package crowd

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"strings"
	"sync"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
)

type position struct {
	Epoch string `json:"epoch"`
	Seq   uint64 `json:"seq,string"`
}

type frame struct {
	position
	N                  int
	Op, Channel, State string
	Snapshot           bool
	Bids, Asks         [][2]string
	Bid, Ask           *[2]string
	Hole               *struct{}
	Trades             []struct {
		ID uint64 `json:",string"`
	}
	Positions      map[string]position
	Resumed, Reset []string
}

// levels is sizes by price, for bids and asks.
type levels [2]map[string]string

// sight is a book as a client had it after a frame.
type sight struct {
	position
	channel, state string
	levels
}

// tapeEntry is a trade, or with no id the notice that some may be missing.
type tapeEntry struct {
	position
	id uint64
}

// naive is a client that does what the protocol page says and no more. It checks no checksum.
type naive struct {
	channels []string
	net.Conn
	from io.Reader
	n    int

	mutex     sync.Mutex
	positions map[string]position
	latest    map[string]sight
	sights    []sight
	tapes     map[string][]tapeEntry
}

func newNaive(channels ...string) *naive {
	return &naive{channels: channels, positions: map[string]position{}, latest: map[string]sight{}, tapes: map[string][]tapeEntry{}}
}

func (c *naive) connect(ctx context.Context, url string) error {
	conn, buffered, _, err := ws.Dial(ctx, url)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	c.Conn, c.from, c.n = conn, cmp.Or(buffered, bufio.NewReader(conn)), 0
	request, _ := json.Marshal(map[string]any{"op": "subscribe", "channels": c.channels, "resume": c.positions})
	return wsutil.WriteClientText(conn, request)
}

func (c *naive) Read(p []byte) (int, error) { return c.from.Read(p) }

// step takes one message.
func (c *naive) step() (f frame, err error) {
	text, err := wsutil.ReadServerText(c)
	if err != nil {
		return f, err
	}
	if c.n++; json.Unmarshal(text, &f) != nil || f.N != c.n || f.Op == "error" {
		return f, fmt.Errorf("message %d is %s", c.n, text)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, channel := range f.Reset {
		delete(c.positions, channel)
		c.tapes[channel] = append(c.tapes[channel], tapeEntry{})
	}
	maps.Copy(c.positions, f.Positions)
	if f.Op == "subscribed" {
		for _, channel := range c.channels {
			if _, resumed := f.Positions[channel]; !resumed {
				delete(c.latest, channel)
			}
		}
	}
	if f.Channel == "" {
		return f, nil
	}
	return f, c.take(&f)
}

func (c *naive) take(f *frame) error {
	kind, _, _ := strings.Cut(f.Channel, ":")
	last := c.latest[f.Channel]
	if f.Epoch == last.Epoch && f.Seq < last.Seq {
		return fmt.Errorf("%s fell from seq %d to %d", f.Channel, last.Seq, f.Seq)
	}
	if kind == "trades" || kind == "ticks" {
		c.positions[f.Channel] = f.position
	}
	if f.Hole != nil {
		c.tapes[f.Channel] = append(c.tapes[f.Channel], tapeEntry{})
	}
	for _, trade := range f.Trades {
		c.tapes[f.Channel] = append(c.tapes[f.Channel], tapeEntry{f.position, trade.ID})
	}
	now := sight{f.position, f.Channel, f.State, levels{{}, {}}}
	for side, changes := range [...][][2]string{f.Bids, f.Asks} {
		if (kind == "book" || kind == "ticks") && !f.Snapshot && f.State != "syncing" {
			maps.Copy(now.levels[side], last.levels[side])
		}
		if best := [...]*[2]string{f.Bid, f.Ask}[side]; best != nil {
			changes = append(changes, *best)
		}
		for _, level := range changes {
			if now.levels[side][level[0]] = level[1]; level[1] == "0" {
				delete(now.levels[side], level[0])
			}
		}
	}
	if c.latest[f.Channel] = now; f.State == "live" {
		c.sights = append(c.sights, now)
	}
	return nil
}

// caughtUp reports whether every book is live and as the venue has it now, and every tape has its last trade.
func (c *naive) caughtUp(x *exchange) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, channel := range c.channels {
		if symbol, isTape := strings.CutPrefix(channel, "trades:"); isTape {
			got, want := c.tapes[channel], x.tradesOf(symbol)
			if len(got) == 0 || got[len(got)-1].id != want[len(want)-1].Match {
				return false
			}
		} else if last := c.latest[channel]; last.state != "live" || last.Epoch != x.epoch || !last.equal(levelsOf(x.venue.Model(), channel)) {
			return false
		}
	}
	return true
}
