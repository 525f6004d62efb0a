package main

import (
	"encoding/binary"
	"path/filepath"
	"testing"

	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/nasdaq"
	"github.com/twinfeed/twinfeed/feed/itch"
	"github.com/twinfeed/twinfeed/handler/shard"
)

func TestALengthenedDayIsValid(t *testing.T) {
	const liveOrders, messages = 500, 100_000
	path := filepath.Join(t.TempDir(), "day.itch")
	if _, err := nasdaq.WriteDayFile(t.Context(), sim.Options{Seed: 1, Symbols: 10, LiveOrders: liveOrders, Messages: messages / 10, Rate: 1_000_000}, path); err != nil {
		t.Fatal(err)
	}
	day, err := packDayFile(path)
	if err != nil {
		t.Fatal(err)
	}
	long, region, err := lengthen(day, messages)
	if err != nil {
		t.Fatal(err)
	}
	defer region.Close()
	model, added := nasdaq.NewModel(), map[uint64]bool{}
	for number, message := range messagesOf(long.all...) {
		model.Apply(message)
		if message[0] == 'A' {
			reference := binary.BigEndian.Uint64(message[referenceAt:])
			if added[reference] {
				t.Fatalf("message %d repeats reference %d", number, reference)
			}
			added[reference] = true
		}
	}
	if model.UnknownOrders() != 0 || model.LiveOrders() > 2*liveOrders {
		t.Errorf("%d unknown orders, and %d left", model.UnknownOrders(), model.LiveOrders())
	}
	if run, err := runShard(itch.Venue{}, long.all, shard.Options{}); err != nil || run.messages != messages {
		t.Errorf("%d messages were applied: %v", run.messages, err)
	}
}
