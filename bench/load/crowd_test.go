package load

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// eventFrame grows with the number, so that the id moves from both ends.
func eventFrame(number int) []byte {
	message := fmt.Sprintf(`{"n":%d,"id":"%d","pad":"%s"}`, number, ID(number), strings.Repeat("x", 200+number/4%8))
	return append([]byte{final | opText, shortLength, byte(len(message) >> 8), byte(len(message))}, message...)
}

func TestEventsAreChecked(t *testing.T) {
	for name, test := range map[string]struct {
		sent, counted []int
		fails         bool
	}{
		"in order":        {sent: []int{0, 2, 4, 6}, counted: []int{0, 2, 4, 6}},
		"after a gap":     {sent: []int{0, 87_654_320}, counted: []int{0, 87_654_320}},
		"repeated":        {sent: []int{0, 2, 2}, counted: []int{0, 2}, fails: true},
		"another channel": {sent: []int{0, 3}, counted: []int{0}, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			var counted []int
			c := Crowd{options: Options{Dialect: Gateway, Groups: make([][]string, 2), Numbered: true}}
			c.OnEvent = func(number int, _ time.Time) { counted = append(counted, number) }
			stream := []byte{final | opText, 2, '{', '}'} // no event
			for _, number := range test.sent {
				stream = append(stream, eventFrame(number)...)
			}
			s := session{subscribed: true}
			var waiting []byte
			var err error
			for i := 0; i < len(stream) && err == nil; i++ {
				waiting, err = c.takeFrames(&s, append(waiting, stream[i]), time.Time{})
			}
			if (err != nil) != test.fails || !slices.Equal(counted, test.counted) || c.Deliveries != len(counted) {
				t.Fatalf("%d deliveries of %v, and error %v", c.Deliveries, counted, err)
			}
		})
	}
}
