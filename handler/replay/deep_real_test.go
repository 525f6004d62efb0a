package replay_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/need"
	"github.com/twinfeed/twinfeed/bench/sim/iex"
	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/capture"
	"github.com/twinfeed/twinfeed/feed/deep"
	"github.com/twinfeed/twinfeed/handler/replay"
	"github.com/twinfeed/twinfeed/handler/shard"
)

func deepCapture(t *testing.T) string {
	return filepath.Join(need.Captures(t), "iex/deep-20260713.pcap.gz")
}

func deepExpected(t *testing.T, suffix string) *bytes.Reader {
	return bytes.NewReader(must(os.ReadFile(filepath.Join(need.Captures(t), "expected/iex/deep-20260713"+suffix)))(t))
}

func shortestDecimal(price string) string {
	return strings.TrimSuffix(strings.TrimRight(price, "0"), ".")
}

func TestRealDEEPGivesWhatOtherParsersDo(t *testing.T) {
	got := play(t, replay.Options{Files: []string{deepCapture(t)}})
	var summary struct {
		Runs [1]struct {
			Messages       uint64 `json:"last_seq"`
			Trades, Volume uint64
		}
	}
	must(0, json.NewDecoder(deepExpected(t, ".summary.json")).Decode(&summary))(t)
	if want := summary.Runs[0]; got.err != nil || got.Messages != want.Messages || got.Trades != want.Trades ||
		uint64(len(got.trades)) != want.Trades || got.Volume != want.Volume || got.Inconsistent+got.Malformed+got.Gaps != 0 {
		t.Errorf("%v, got %+v, want %+v", got.err, got.Channels, want)
	}
	same := func(ours, theirs []string) bool {
		side := map[string]string{"B": "bid", "S": "ask"}[theirs[1]]
		return slices.Equal(ours[:5], []string{theirs[0], "live", side, shortestDecimal(theirs[2]), theirs[3]})
	}
	if !slices.EqualFunc(rows(t, strings.NewReader(got.books)), rows(t, deepExpected(t, ".book.csv")), same) {
		t.Errorf("other books:\n%.2000s", got.books)
	}
}

// roundLotQuote adds sizes from the best price outward until they make a round lot, as TOPS does.
func roundLotQuote(books *book.Books, index int, side feed.Side, lot int64) string {
	var sum feed.Level
	books.Walk(index, side, func(level feed.Level) bool {
		sum.Price, sum.Size = level.Price, sum.Size+level.Size
		return sum.Size < lot
	})
	if sum.Size < lot {
		return "0 0"
	}
	return fmt.Sprint(sum.Price, sum.Size)
}

func TestRealDEEPBooksGiveIEXsOwnQuotes(t *testing.T) {
	quotes := rows(t, must(gzip.NewReader(deepExpected(t, ".tops-quotes.csv.gz")))(t))
	if len(quotes) != 122_020 {
		t.Fatalf("%d quotes", len(quotes))
	}
	file := must(capture.Open(deepCapture(t)))(t)
	defer file.Close()
	datagrams, indexes := must(capture.Merge([]*capture.File{file}))(t), map[string]int{}
	s := shard.New(shard.Options{Tap: func(records []feed.Record) {
		for _, r := range records {
			if r.Kind == feed.KindSymbol {
				indexes[r.Symbol().String()] = r.Instrument.Index()
			}
		}
	}})
	defer s.Close()
	channel, framer := must(s.Add(shard.ChannelOptions{Name: "deep", Venue: deep.Venue{}}))(t), deep.Venue{}.NewDecoder(feed.Settings{})
	var frame feed.Frame
	for seq := uint64(1); len(quotes) > 0; seq++ {
		for seq >= frame.End {
			must(0, framer.Frame(must(datagrams.Next())(t).Payload, &frame))(t)
		}
		// A quote can fall in the middle of a packet, so each message gets its own.
		alone := iex.Header{First: seq, SentNs: frame.SentNs}.Append(nil, framer.Cut(&frame, seq, seq+1).Body[2:])
		now := shard.Clock{SteadyNs: frame.SentNs, UnixNs: frame.SentNs}
		channel.Offer(0, &feed.Packet{Data: alone, ReceivedNs: now.UnixNs}, now)
		channel.Settle(now)
		for ; len(quotes) > 0 && quotes[0][0] == strconv.FormatUint(seq, 10); quotes = quotes[1:] {
			q := quotes[0]
			for _, side := range []feed.Side{feed.Bid, feed.Ask} {
				got := roundLotQuote(channel.Books(), indexes[q[1]], side, must(strconv.ParseInt(q[2], 10, 64))(t))
				if got != shortestDecimal(q[3+2*side])+" "+q[4+2*side] || channel.Condition().State != feed.Live {
					t.Fatalf("IEX quotes %v, and our %v is %s, %v", q, side, got, channel.Condition().State)
				}
			}
		}
	}
}
