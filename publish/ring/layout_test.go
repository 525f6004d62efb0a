package ring

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
)

// Readers in other languages rely on these. A change needs a new version.
func TestLayoutIsThatOfVersionOne(t *testing.T) {
	for _, c := range []struct {
		value any
		want  string
	}{
		{header{}, "magic@0 version@8 geometry@16 identity@48 waits@80 tail@128 claim@256 horizon@264 heartbeatNs@384 closed@392 counters@400 latency@488 =1024"},
		{geometry{}, "records@0 channels@8 instruments@16 snapshotBytes@24 =32"},
		{identity{}, "epoch@0 shard@8 shards@16 pid@24 =32"},
		{channelHeader{}, "name@0 protocol@64 standing@80 extent@184 counters@192 =832"},
		{Standing{}, "GoodTo@0 Floor@8 Generation@16 Phase@24 State@32 =96"},
		{guarded[entry]{}, "version@0 value@8 =64"},
		{entry{}, "goodTo@0 generation@8 block@12 levels@16 symbol@32 =56"},
		{book.Facts{}, "Symbol@0 Definition@64 Status@128 Halt@192 State@256 =320"},
		{guarded[feed.Gap]{}, "version@0 value@8 =96"},
		{feed.Level{}, "Price@0 Size@8 Orders@16 =24"},
		{feed.Record{}, "Kind@0 Flags@1 Side@2 Code@3 Instrument@4 Seq@8 VenueSeq@16 VenueNs@24 ReceivedNs@32 Price@40 Size@48 Aux@56 =64"},
	} {
		var got strings.Builder
		kind := reflect.TypeOf(c.value)
		for field := range kind.Fields() {
			if field.Name != "_" {
				fmt.Fprintf(&got, "%s@%d ", field.Name, field.Offset)
			}
		}
		if fmt.Fprintf(&got, "=%d", kind.Size()); got.String() != c.want {
			t.Errorf("%v is\n%s, want\n%s", kind, &got, c.want)
		}
	}
}

func TestEachPartOfTheFileStartsOnAPage(t *testing.T) {
	g := geometry{records: 1024, channels: 5, instruments: 100, snapshotBytes: 5000}
	if got, want := g.offsets(), [5]int{1 << 12, 3 << 12, 11 << 12, 27 << 12, 29 << 12}; got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
