package feed

import (
	"reflect"
	"testing"
)

func TestRecordIsOneCacheLineWithPinnedOffsetsAndNoPadding(t *testing.T) {
	offsets := map[string]uintptr{
		"Kind": 0, "Flags": 1, "Side": 2, "Code": 3, "Instrument": 4, "Seq": 8, "VenueSeq": 16,
		"VenueNs": 24, "ReceivedNs": 32, "Price": 40, "Size": 48, "Aux": 56,
	}
	record, filled := reflect.TypeFor[Record](), uintptr(0)
	for field := range record.Fields() {
		if want, ok := offsets[field.Name]; !ok || field.Offset != want {
			t.Errorf("%s is at %d", field.Name, field.Offset)
		}
		filled += field.Type.Size()
	}
	if record.Size() != 64 || filled != 64 {
		t.Errorf("fields fill %d of %d bytes", filled, record.Size())
	}
}

func TestKindsKeepTheirValuesAndNames(t *testing.T) {
	for i, want := range []string{
		"level", "trade", "break", "symbol", "definition", "status", "halt", "imbalance", "indicative",
		"notice", "state", "phase", "time", "hole", "reset", "reload", "clear", "best", "order", "unknown",
	} {
		if got := Kind(i + 1).String(); got != want {
			t.Errorf("kind %d is %q, want %q", i+1, got, want)
		}
	}
}

func TestTheLastValueOfEachCodeHasItsOwnName(t *testing.T) {
	for want, got := range map[string]string{
		"closed": StatusClosed.String(), "ended": PhaseEnded.String(), "other": AuctionOther.String(),
		"listing_near_price": NoticeListingNearPrice.String(), "syncing": Syncing.String(),
		"no_snapshot": ReasonNoSnapshot.String(), "implied_ask": ImpliedAsk.String(), "snapshot": Snapshot.String(),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestInstrumentKeepsChannelAndIndexApart(t *testing.T) {
	for _, c := range [][2]int{{0, 0}, {1, 65535}, {255, 0}, {255, WholeChannel}} {
		if i := InstrumentOf(c[0], c[1]); i.Channel() != c[0] || i.Index() != c[1] {
			t.Errorf("%v became %d, %d", c, i.Channel(), i.Index())
		}
	}
}

func TestSymbolsAndTextSurviveARecord(t *testing.T) {
	for _, name := range []string{"", "A", "BRK A", "abcdefghijklmnopqrstuvwx"} {
		r := Record{Price: NoPrice, Size: -1, Aux: 1}
		if r.SetSymbol([]byte(name)); r.Symbol().String() != name {
			t.Errorf("symbol %q became %q", name, r.Symbol())
		}
	}
	for text, want := range map[string]string{"    ": "", "T1  ": "T1", "A B": "A B", "123456789": "12345678"} {
		if r := (Record{Aux: PackText([]byte(text))}); r.Text() != want {
			t.Errorf("text %q became %q", text, r.Text())
		}
	}
}
