package nasdaq

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// glimpse returns the model's state as the messages of a GLIMPSE download.
func (m *Model) glimpse(sessionName string) *sim.Session {
	download := &sim.Session{Name: sessionName}
	for _, event := range m.events {
		download.Append(event)
	}
	locates := slices.Sorted(maps.Keys(m.stocks))
	for _, kind := range []byte("RHYh") {
		for _, locate := range locates {
			if message := m.stocks[locate].latest[kind]; message != nil {
				download.Append(message)
			}
		}
	}
	var message wire
	for _, ref := range m.refsInQueueOrder() {
		o := m.orders[ref]
		message = message[:0].addOrder(o.stock.locate, o.stock.symbol, ref, o)
		download.Append(message)
	}
	download.Append(fmt.Appendf(nil, "G%20d", m.Next()))
	download.End()
	return download
}

func (m *Model) refsInQueueOrder() []uint64 {
	return slices.SortedFunc(maps.Keys(m.orders), func(a, b uint64) int {
		return cmp.Compare(m.orders[a].seq, m.orders[b].seq)
	})
}
