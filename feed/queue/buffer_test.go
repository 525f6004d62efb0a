package queue

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

func TestALossLeavesOneNumberOutAtItsPlace(t *testing.T) {
	wakes, heard := 0, ""
	b := NewBuffer(2*packetOverhead, func() { wakes++ })
	pass := func(messages ...string) {
		for _, message := range messages {
			b.Put([]byte(message), 1)
		}
		packets, _, _ := b.Receive()
		for _, packet := range packets {
			var frame feed.Frame
			if err := ReadFrame(packet.Data, &frame); err != nil {
				t.Fatal(err)
			}
			heard += fmt.Sprintf("%d-%d%q ", frame.First, frame.End, frame.Body)
		}
	}
	pass("a", "b", "c", "d", "")
	pass("e")
	b.Lose(0, 1)
	pass()
	pass("")
	if want := `1-2"a" 2-3"b" 4-5" " 5-6"e" 7-8" " 8-8"" `; heard != want || b.Drops() != 2 || wakes != 4 {
		t.Errorf("got %s with %d drops and %d wakes, want %s", heard, b.Drops(), wakes, want)
	}
}

func TestABadURLIsNotQuoted(t *testing.T) {
	if _, err := Open(Options{URL: "nats://user:se%cret@127.0.0.1:port", Subject: "x"}); err == nil || strings.Contains(err.Error(), "cret") {
		t.Errorf("got %v", err)
	}
}
