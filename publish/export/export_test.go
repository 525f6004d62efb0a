package export

import (
	"encoding/csv"
	"encoding/json"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/internal/jsontext"
)

func oneBid(side feed.Side) iter.Seq[feed.Level] {
	return func(yield func(feed.Level) bool) {
		if side == feed.Bid {
			yield(feed.Level{Price: -170, Size: 5, Orders: 2})
		}
	}
}

func TestSymbolsAreQuotedAndNeverFormulas(t *testing.T) {
	for symbol, want := range map[string]string{
		"BRK.B": "BRK.B", "A,B": "A,B", `A"B`: `A"B`, "A\nB": "A\nB", "ABC-": "ABC-",
		"=1+1": "'=1+1", "+A": "'+A", "-A": "'-A", "@A": "'@A", "\t=A": "'\t=A",
	} {
		var text strings.Builder
		if err := WriteBooks(&text, []Book{{symbol, feed.Stale, feed.Scale{}, oneBid}, {"UNBUILT", feed.Syncing, feed.Scale{}, oneBid}}); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
		if err != nil || len(rows) != 2 || !slices.Equal(rows[1], []string{want, "stale", "bid", "-0.00000017", "5", "2"}) {
			t.Errorf("%q: %q, %v", symbol, rows, err)
		}
	}
}

func TestEveryKindOfRecordIsExactJSON(t *testing.T) {
	const big, bigText, priceText = 1<<53 + 1, "9007199254740993", "9223372036.854775807"
	const awkward = "A\"\\\n"
	exact := map[feed.Kind]map[string]string{
		feed.KindLevel:      {"price": priceText, "size": bigText, "orders": bigText},
		feed.KindTrade:      {"price": priceText, "size": bigText, "id": bigText},
		feed.KindBreak:      {"id": bigText},
		feed.KindImbalance:  {"reference": priceText, "paired": bigText},
		feed.KindIndicative: {"near": priceText, "far": "9007199.254740993"},
	}
	decode := func(r feed.Record) (object map[string]any) {
		line := AppendRecord(nil, &r, feed.Scale{}, jsontext.Quote(awkward), jsontext.Quote(awkward))
		if err := json.Unmarshal(line, &object); err != nil || strings.Count(string(line), "\n") != 1 {
			t.Fatalf("%s: %v", line, err)
		}
		return object
	}
	for kind := feed.KindLevel; kind <= feed.KindReload; kind++ {
		decode(feed.Record{Kind: kind, Code: 255, Side: 255, Flags: 255, Price: feed.NoPrice, Aux: feed.PackText([]byte(awkward + "\xff"))})
		got := decode(feed.Record{Kind: kind, Seq: big, VenueSeq: big, VenueNs: big, Price: math.MaxInt64, Size: big, Aux: big})
		for _, want := range []map[string]string{exact[kind], {"kind": kind.String(), "symbol": awkward, "seq": bigText, "venue_seq": bigText, "time": bigText}} {
			for key, value := range want {
				if got[key] != value {
					t.Errorf("%v: %s is %v, want %s", kind, key, got[key], value)
				}
			}
		}
	}
	if price, has := decode(feed.Record{Kind: feed.KindTrade, Price: feed.NoPrice})["price"]; !has || price != nil {
		t.Errorf("an absent price is %v", price)
	}
}
