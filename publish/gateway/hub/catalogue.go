package hub

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/client"
)

// catalogueLife keeps a morning's directory from being sorted again for each request.
const catalogueLife = 250 * time.Millisecond

// catalogue is every book, by name.
type catalogue struct {
	entries  []listing
	outdated bool
	madeNs   int64
}

type listing struct {
	name string // with @channel if need be
	book *client.Book
}

func (h *Hub) listings() []listing {
	c := &h.catalogue
	if !c.outdated || len(c.entries) > 0 && Now()-c.madeNs < int64(catalogueLife) {
		return c.entries
	}
	*c = catalogue{madeNs: Now()}
	carriers := map[string]int{}
	for _, s := range h.sources {
		if s.client != nil {
			for _, b := range s.client.Books() {
				c.entries = append(c.entries, listing{b.Symbol(), b})
				carriers[b.Symbol()]++
			}
		}
	}
	for i, e := range c.entries {
		if carriers[e.name] > 1 {
			c.entries[i].name += "@" + e.book.Channel()
		}
	}
	slices.SortFunc(c.entries, func(a, b listing) int { return cmp.Compare(a.name, b.name) })
	return c.entries
}

// find resolves SYMBOL or SYMBOL@channel over all the rings. Its error is an *Error.
func (h *Hub) find(symbol string) (*instrument, error) {
	var found []*instrument
	var choices []string
	syncing := false
	for _, s := range h.sources {
		if syncing = syncing || len(s.lanes) == 0; len(s.lanes) == 0 {
			continue
		}
		for _, l := range s.lanes {
			syncing = syncing || l.state == feed.Syncing
			name, channel, _ := strings.Cut(symbol, "@")
			if channel != "" && channel != l.name {
				continue
			}
			if b, err := s.client.Book(name + "@" + l.name); err == nil {
				found, choices = append(found, l.instrumentOf(b)), append(choices, name+"@"+l.name)
			}
		}
	}
	const longestSymbol = 100
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		slices.Sort(choices)
		return nil, &Error{CodeAmbiguousSymbol, fmt.Sprintf("%q is on several channels; choose from %s", symbol, strings.Join(choices, ", "))}
	case syncing && len(symbol) <= longestSymbol:
		return nil, &Error{CodeSyncing, fmt.Sprintf("%q is not known, but the feed is still syncing", symbol)}
	}
	return nil, &Error{CodeUnknownSymbol, fmt.Sprintf("the feed has not named %.100q", symbol)}
}
