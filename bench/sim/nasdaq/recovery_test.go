package nasdaq

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
)

func loginPacket(user, password, session string, seq uint64) []byte {
	return fmt.Appendf([]byte{0, 47}, "L%-6s%-10s%-10s%20d", user, password, session, seq)
}

func goodLogin(seq uint64) []byte { return loginPacket("DEMO", "", "", seq) }

func rerequestPacket(session string, seq uint64, count uint16) []byte {
	return wire(session).u64(seq).u16(count)
}

// client talks to a recovery server, on a clock of its own.
type client struct {
	conn   sim.Conn
	nowNs  int64
	closed bool
}

func dial(venue *Venue, service sim.Service, request []byte) *client {
	c := &client{conn: venue.Connect(service, sim.DefaultStartNs), nowNs: sim.DefaultStartNs}
	c.write(request)
	return c
}

func (c *client) write(p []byte) { _ = c.conn.Write(p, c.nowNs) } // a closed connection shows in read

func (c *client) after(d time.Duration) *client {
	c.nowNs += int64(d)
	return c
}

func (c *client) read() (all []byte) {
	buf := make([]byte, 1500)
	for {
		n, err := c.conn.Read(buf, c.nowNs)
		if all, c.closed = append(all, buf[:n]...), errors.Is(err, io.EOF); n == 0 {
			return all
		}
	}
}

// transcript reads, and gives the packet types with runs of S counted and "." for a close.
func (c *client) transcript() string {
	var text string
	for packets := splitBlocks(c.read()); len(packets) > 0; {
		switch packets[0][0] {
		case 'S':
			run := len(sequenced(packets))
			text, packets = text+strconv.Itoa(run)+"S", packets[run:]
		case 'J':
			text, packets = text+string(packets[0]), packets[1:]
		default:
			text, packets = text+string(packets[0][:1]), packets[1:]
		}
	}
	if c.closed {
		text += "."
	}
	return text
}

func sequenced(packets [][]byte) (messages [][]byte) {
	for _, p := range packets {
		if p[0] == 'S' {
			messages = append(messages, p[1:])
		}
	}
	return messages
}

func number(t *testing.T, text []byte) uint64 {
	return must(strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64))(t)
}

// loadSnapshot returns the books in a GLIMPSE download, and the first live message to apply.
func loadSnapshot(t *testing.T, download []byte) (*Model, uint64) {
	messages, model := sequenced(splitBlocks(download)), NewModel()
	last := messages[len(messages)-1]
	if last[0] != 'G' || len(last) != 21 {
		t.Fatalf("snapshot ends with %q", last)
	}
	for _, message := range messages[:len(messages)-1] {
		model.Apply(message)
	}
	return model, number(t, last[1:])
}

func TestReplayCatchesUpThenStreamsLive(t *testing.T) {
	venue := newVenue(t, sim.Options{AlreadySent: 1_000, Messages: 500})
	c := dial(venue, sim.Replay, nil)
	for _, b := range goodLogin(400) { // TCP may split a packet anywhere
		c.write([]byte{b})
	}
	stream := c.read()
	for !venue.Done() {
		step(venue)
		stream = append(stream, c.read()...)
	}
	packets := splitBlocks(stream)
	if want := fmt.Sprintf("A%s%20d", venue.Session().Name, 400); string(packets[0]) != want {
		t.Errorf("got %q, want %q", packets[0], want)
	}
	if !slices.EqualFunc(sequenced(packets), history(venue.Session())[399:], func(a []byte, b fields) bool { return bytes.Equal(a, b) }) {
		t.Error("the stream differs from the history")
	}
	if last := packets[len(packets)-1]; string(last) != "Z" || !c.closed {
		t.Errorf("ends with %q, closed %v", last, c.closed)
	}
}

func TestSoupLoginRules(t *testing.T) {
	venue := newVenue(t, sim.Options{AlreadySent: 100, Password: "secret", ReplayWindow: 50})
	login := func(seq uint64) []byte { return loginPacket("DEMO", "secret", "", seq) }
	for name, test := range map[string]struct {
		service sim.Service
		request []byte
		want    string
	}{
		"case-blind":      {sim.Replay, loginPacket("demo", "SECRET", venue.Session().Name, 91), "A10S"},
		"wrong user":      {sim.Replay, loginPacket("OTHER", "secret", "", 1), "JA."},
		"wrong password":  {sim.Snapshot, loginPacket("DEMO", "guess", "", 1), "JA."},
		"wrong session":   {sim.Replay, loginPacket("DEMO", "secret", "YESTERDAY", 1), "JS."},
		"most recent":     {sim.Replay, login(0), "A1S"},
		"beyond the end":  {sim.Replay, login(5_000), "A"},
		"before window":   {sim.Replay, login(1), "A50S"},
		"snapshot from 2": {sim.Snapshot, login(2), "JS."},
		"debug first":     {sim.Replay, append([]byte{0, 2, '+', 'x'}, login(101)...), "A"},
		"logout":          {sim.Replay, append(login(1), 0, 1, 'O'), "."},
		"two logins":      {sim.Replay, append(login(1), login(1)...), "."},
		"heartbeat first": {sim.Replay, []byte{0, 1, 'R'}, "."},
		"empty packet":    {sim.Replay, []byte{0, 0}, "."},
		"short login":     {sim.Replay, []byte{0, 2, 'L', 'x'}, "."},
		"bad sequence":    {sim.Replay, bytes.Replace(login(7), []byte("7"), []byte("x"), 1), "."},
	} {
		if got := dial(venue, test.service, test.request).transcript(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestSoupHeartbeatRules(t *testing.T) {
	venue := newVenue(t, sim.Options{AlreadySent: 10})
	c, idle := dial(venue, sim.Replay, goodLogin(11)), dial(venue, sim.Replay, nil)
	got := []string{c.transcript(), c.after(999 * time.Millisecond).transcript(), c.after(time.Millisecond).transcript()}
	c.after(13 * time.Second).write([]byte{0, 1, 'R'})
	got = append(got, c.after(14*time.Second).transcript(), c.after(time.Second).transcript(),
		idle.after(29*time.Second).transcript(), idle.after(time.Second).transcript())
	if want := []string{"A", "", "H", "H", ".", "", "."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSoupServerFaults(t *testing.T) {
	for faults, want := range map[sim.ServerFaults][]string{
		{}:           {"A100S|H"},
		{Stall: 1}:   {"A50S|", "A|H"},
		{Refuse: 1}:  {".|.", "JS.|.", "|"},
		{Halfway: 1}: {"A50S.|."},
	} {
		venue := newVenue(t, sim.Options{AlreadySent: 100, Faults: sim.Faults{Replay: faults}})
		seen := map[string]bool{}
		for range 50 {
			c := dial(venue, sim.Replay, goodLogin(1))
			seen[c.transcript()+"|"+c.after(time.Second).transcript()] = true
		}
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
			t.Errorf("%+v: got %q, want %q", faults, got, want)
		}
	}
}

func TestHealRevivesAStalledSnapshot(t *testing.T) {
	venue := newVenue(t, sim.Options{AlreadySent: 500, Faults: sim.Faults{Snapshot: sim.ServerFaults{Stall: 1}}})
	c := dial(venue, sim.Snapshot, goodLogin(1))
	download := c.read()
	if c.closed {
		t.Fatal("the download did not stall")
	}
	venue.Heal()
	if model, _ := loadSnapshot(t, append(download, c.read()...)); booksOf(t, model) != booksOf(t, venue.Model()) {
		t.Error("the books differ")
	}
}

func TestSnapshotSplicesOntoTheStream(t *testing.T) {
	for old, wantSeq := range map[float64]uint64{0: 5_001, 1: 4_001} {
		venue := newVenue(t, sim.Options{AlreadySent: 5_000, Messages: 500, Faults: sim.Faults{OldSnapshot: old}})
		model, seq := loadSnapshot(t, dial(venue, sim.Snapshot, goodLogin(1)).read())
		if seq != wantSeq {
			t.Errorf("snapshot is good to %d, want %d", seq, wantSeq)
		}
		play(venue)
		for _, message := range history(venue.Session())[seq-1:] {
			model.Apply(message)
		}
		if booksOf(t, model) != booksOf(t, venue.Model()) || model.UnknownOrders() > 0 {
			t.Errorf("books differ after a snapshot at %d", seq)
		}
	}
}

func TestRerequest(t *testing.T) {
	const full = -1
	for name, test := range map[string]struct {
		session      string
		seq          uint64
		count        uint16
		faults       sim.ServerFaults
		want, wantIn int // messages at once, and a second later
	}{
		"exact":         {seq: 700, count: 10, want: 10},
		"one packet":    {seq: 700, count: 0xFFFF, want: full},
		"past the end":  {seq: 998, count: 10, want: 3},
		"not yet sent":  {seq: 1_001, count: 1},
		"before window": {seq: 500, count: 10},
		"nothing":       {seq: 700},
		"wrong session": {session: "YESTERDAY ", seq: 700, count: 1},
		"wrong size":    {session: "SIM", seq: 700, count: 1},
		"refused":       {seq: 700, count: 10, faults: sim.ServerFaults{Refuse: 1}},
		"halfway":       {seq: 700, count: 10, faults: sim.ServerFaults{Halfway: 1}, want: 5},
		"stalled":       {seq: 700, count: 10, faults: sim.ServerFaults{Stall: 1}, wantIn: 10},
	} {
		venue := newVenue(t, sim.Options{AlreadySent: 1_000, ReplayWindow: 500, Faults: sim.Faults{Rerequest: test.faults}})
		c := dial(venue, sim.Rerequest, rerequestPacket(cmp.Or(test.session, venue.Session().Name), test.seq, test.count))
		count := func(raw []byte) int {
			if len(raw) == 0 {
				return 0
			}
			p := parseMold(raw)
			if p.seq != test.seq || len(raw) > maxPayload || !bytes.Equal(p.messages[0], venue.Message(0, test.seq)) {
				t.Errorf("%s: wrong answer of %d bytes from %d", name, len(raw), p.seq)
			}
			if len(raw)+2+len(venue.Message(0, p.seq+uint64(p.count))) > maxPayload {
				return full
			}
			return p.count
		}
		if now, later := count(c.read()), count(c.after(time.Second).read()); now != test.want || later != test.wantIn {
			t.Errorf("%s: got %d then %d messages, want %d then %d", name, now, later, test.want, test.wantIn)
		}
	}
}
