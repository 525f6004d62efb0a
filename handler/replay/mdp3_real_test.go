package replay_test

import (
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/need"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/capture"
	"github.com/twinfeed/twinfeed/feed/mdp3"
	"github.com/twinfeed/twinfeed/handler/replay"
	"github.com/twinfeed/twinfeed/handler/shard"
)

const channel340 = "cme/ch340-v6-ab-20161112"

// theirBook is sbedecoder's after a packet. A level is a mantissa, a size and orders, or null.
type theirBook struct {
	Seq        uint64
	Security   int `json:"security_id"`
	Book       string
	Bids, Asks [][]int64
}

type mdpSide struct {
	symbol string
	side   feed.Side
}

type mdpBooks map[mdpSide]map[feed.Price]feed.Level

func (books mdpBooks) load(b *theirBook) {
	for side, levels := range [][][]int64{b.Bids, b.Asks} {
		key := mdpSide{strconv.Itoa(b.Security), feed.Side(side)}
		if b.Book == "implied" {
			key.side += feed.ImpliedBid
		}
		books[key] = map[feed.Price]feed.Level{}
		for _, l := range levels {
			if l != nil {
				price := feed.Price(l[0] * 100)
				books[key][price] = feed.Level{Price: price, Size: l[1], Orders: uint64(l[2])}
			}
		}
	}
}

func readTheirBooks(t *testing.T) (books []theirBook) {
	file := must(os.Open(filepath.Join(need.Captures(t), "expected", channel340+".books.jsonl.gz")))(t)
	defer file.Close()
	for lines := json.NewDecoder(must(gzip.NewReader(file))(t)); lines.More(); {
		var b theirBook
		must(0, lines.Decode(&b))(t)
		books = append(books, b)
	}
	return books
}

// mdpTap keeps books from what a shard publishes.
type mdpTap struct {
	books   mdpBooks
	symbols map[feed.Instrument]string
	states  map[feed.Instrument]feed.State
}

func (m *mdpTap) take(records []feed.Record) {
	for _, r := range records {
		switch key := (mdpSide{m.symbols[r.Instrument], r.Side}); {
		case r.Kind == feed.KindSymbol:
			m.symbols[r.Instrument] = r.Symbol().String()
		case r.Kind == feed.KindState:
			m.states[r.Instrument] = r.Condition().State
		case r.Kind != feed.KindLevel:
		case r.Size == 0:
			delete(m.books[key], r.Price)
		default:
			if m.books[key] == nil {
				m.books[key] = map[feed.Price]feed.Level{}
			}
			m.books[key][r.Price] = feed.Level{Price: r.Price, Size: r.Size, Orders: r.Aux}
		}
	}
}

func TestRealMDPBooksMatchAnOutsideDecoderAfterEachEvent(t *testing.T) {
	theirs, want := readTheirBooks(t), mdpBooks{}
	tap := mdpTap{mdpBooks{}, map[feed.Instrument]string{}, map[feed.Instrument]feed.State{}}
	s := shard.New(shard.Options{Tap: tap.take})
	defer s.Close()
	channel := must(s.Add(shard.ChannelOptions{Name: "340", Venue: mdp3.Venue{}}))(t)
	file := must(capture.Open(filepath.Join(need.Captures(t), channel340+".pcapng")))(t)
	defer file.Close()
	datagrams := must(capture.Merge([]*capture.File{file}))(t)
	decoder, batch := mdp3.Venue{}.NewDecoder(feed.Settings{}), feed.NewBatch(mdp3.Venue{}.Rules())
	var frame feed.Frame
	var changed []theirBook
	compared := 0
	for {
		d, err := datagrams.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(0, errors.Join(err, decoder.Frame(d.Payload, &frame), decoder.Decode(&frame, batch)))(t)
		now := shard.Clock{SteadyNs: d.TimeNs, UnixNs: d.TimeNs}
		for channel.Tick(now, true) > 0 {
			continue
		}
		channel.Offer(int(d.Destination.Port()/1000-14), &feed.Packet{Data: d.Payload, ReceivedNs: d.TimeNs}, now)
		channel.Flush()
		for seq := uint64(binary.LittleEndian.Uint32(d.Payload)); len(theirs) > 0 && theirs[0].Seq <= seq; theirs = theirs[1:] {
			want.load(&theirs[0])
			changed = append(changed, theirs[0])
		}
		if n := len(batch.Records); n == 0 || batch.Records[n-1].Kind != feed.KindEventEnd || channel.Counters.Next != frame.End {
			continue
		}
		for _, b := range changed {
			for side := range feed.NoSide {
				if key := (mdpSide{strconv.Itoa(b.Security), side}); !maps.Equal(tap.books[key], want[key]) {
					t.Fatalf("after packet %d, %v has %v, want %v", frame.First, key, tap.books[key], want[key])
				}
			}
		}
		compared, changed = compared+len(changed), nil
	}
	if compared == 0 || len(theirs)+len(changed) > 0 {
		t.Errorf("compared %d books, and left %d", compared, len(theirs)+len(changed))
	}
	for instrument, symbol := range tap.symbols {
		if state := tap.states[instrument]; state != feed.Partial {
			t.Errorf("%s is %v", symbol, state)
		}
	}
}

func TestRealMDPWithoutDefinitionsIsPartialAndUnscaled(t *testing.T) {
	got := play(t, replay.Options{Files: []string{filepath.Join(need.Captures(t), channel340+".pcapng")}})
	levels := rows(t, strings.NewReader(got.books))
	if got.err != nil || len(got.Channels) != 1 || got.Malformed != 0 || len(levels) == 0 || !strings.Contains(got.notices, "unscaled") ||
		slices.ContainsFunc(levels, func(row []string) bool { return row[1] != "partial" }) {
		t.Errorf("%v\n%s%+v", got.err, got.notices, got.Channels)
	}
}

func TestRealMDPLinesArePairedAndCoverEachOthersLosses(t *testing.T) {
	got := play(t, replay.Options{Files: []string{filepath.Join(need.Captures(t), "cme/multi-v9-ab-20180912.pcap")}})
	if got.err != nil || len(got.Channels) != 9 || got.Malformed != 0 {
		t.Fatalf("%v\n%s%+v", got.err, got.notices, got.Channels)
	}
	var packets, applied uint64
	for _, c := range got.Channels {
		a, b := c.Lines["a"], c.Lines["b"]
		packets, applied = packets+a.Packets+b.Packets, applied+a.Won+b.Won
		if c.Lost+a.Won+b.Won != c.Next-1 { // only what came before the capture is lost
			t.Errorf("%+v", c)
		}
	}
	if single := 2*applied - packets; packets != 99 || single != 5 {
		t.Errorf("%d packets, of which %d came on one line only", packets, single)
	}
}
