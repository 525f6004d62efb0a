package client

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed"
)

// describeAll is all that a client shows of its books.
func describeAll(c *Client) (text string) {
	text = fmt.Sprint(c.Epoch(), c.Channels())
	for _, b := range c.Books() {
		text += fmt.Sprintln(b.key, b.Condition(), b.Status(), b.Phase(), b.Scale(), slices.Collect(b.Levels(feed.Bid)), slices.Collect(b.Levels(feed.Ask)))
	}
	return text
}

// pollSome takes whole events, about so many updates.
func pollSome(c *Client, limit int) (updates []string) {
	for len(updates) < limit || c.Pending() {
		u := c.Poll()
		if u == nil {
			break
		}
		if updates = append(updates, fmt.Sprint(u.Record, u.Channel)); u.Book != nil {
			updates[len(updates)-1] += fmt.Sprint(u.Book.key, u.Book.Seq())
		}
	}
	return updates
}

// lead runs a market with its mishaps past a client, and calls turn between its turns.
func lead(t *testing.T, seed uint64, steps int, turn func(leader *Client, updates []string)) {
	m := &market{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), path: t.TempDir(), cramped: seed%4 == 3,
		logs: map[uint64]*[2][]logged{}, trades: map[bookKey]uint64{},
	}
	m.restart()
	leader := attach(t, m.path)
	pollSome(leader, 1)
	leader.Journal()
	for range steps {
		if m.step(); m.random.IntN(1<<(seed%5)) == 0 {
			leader.healthDue.Store(m.random.IntN(2) == 0)
			leader.Doubt(feed.Condition{Lagging: m.random.IntN(20) == 0})
			turn(leader, pollSome(leader, 1+m.random.IntN(600)))
		}
	}
}

func TestAMirrorGivesItsLeadersUpdatesAndBooks(t *testing.T) {
	const all = 1 << 30
	for seed := range uint64(10) {
		mirror, turns := NewMirror(), 0
		t.Cleanup(mirror.Close)
		lead(t, seed, 400, func(leader *Client, want []string) {
			if journal := leader.Journal(); turns%40 == 0 {
				if err := mirror.Restore(leader.AppendImage(nil), feed.ReasonGap); err != nil {
					t.Fatal(err)
				}
				pollSome(mirror.Client, all)
			} else {
				mirror.Repeat(journal)
				if got := pollSome(mirror.Client, all); !slices.Equal(got, want) {
					t.Fatalf("seed %d: the mirror gave\n%v, not\n%v (%v)", seed, got, want, mirror.Err())
				}
			}
			if got, want := describeAll(mirror.Client), describeAll(leader); got != want {
				t.Fatalf("seed %d, turn %d: the mirror has\n%s, not\n%s", seed, turns, got, want)
			}
			turns++
		})
	}
}

func TestAMirrorSurvivesDamageAndRecoversFromAnImage(t *testing.T) {
	random, mirror, refused := rand.New(rand.NewPCG(1, 0)), NewMirror(), 0
	defer mirror.Close()
	damage := func(data []byte) []byte {
		data = slices.Clone(data)
		for range min(len(data), 1+random.IntN(4)) {
			data[random.IntN(len(data))] = byte(random.Uint32())
		}
		return data
	}
	var image []byte
	lead(t, 0, 300, func(leader *Client, _ []string) {
		journal := leader.Journal()
		for try := 0; image != nil && try < 6; try++ {
			if try == 0 {
				_ = mirror.Restore(damage(image), feed.ReasonGap)
			} else if err := mirror.Restore(image, feed.ReasonGap); err != nil {
				t.Fatal(err)
			}
			pollSome(mirror.Client, 1<<30)
			mirror.Repeat(damage(journal))
			pollSome(mirror.Client, 1<<30)
			if describeAll(mirror.Client); mirror.Err() != nil {
				if refused++; slices.ContainsFunc(mirror.Channels(), func(c Channel) bool { return c.Condition.State != feed.Syncing }) {
					t.Fatalf("after damage the mirror has %v", mirror.Channels())
				}
			}
		}
		image = leader.AppendImage(nil)
	})
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
