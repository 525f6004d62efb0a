package book

import (
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/mem"
)

// extra is a record that Apply adds to a batch, before the one at a place.
type extra struct {
	feed.Record
	place int
}

// noteOrders keeps what applyOrders is about to overwrite.
func (b *Books) noteOrders(records []feed.Record) {
	for i := range records {
		b.references[i] = records[i].Aux
	}
}

// addOrderEvent describes an order record that applyOrders has made a change of its level.
func (b *Books) addOrderEvent(r *feed.Record, place int) {
	action := feed.OrderReduced
	if r.Aux != 0 {
		action = [...]feed.OrderAction{feed.OrderAdded, feed.OrderRemoved}[r.Aux>>63]
	}
	b.orderEvents = b.orderEvents[:len(b.orderEvents)+1]
	e := &b.orderEvents[len(b.orderEvents)-1]
	e.Record, e.place = *r, place
	e.Kind, e.Flags, e.Code, e.Size, e.Aux = feed.KindOrder, 0, uint8(action), max(r.Size, -r.Size), b.references[place]
}

// addBestPrices follows an event with each side's best level, if that has changed.
func (b *Books) addBestPrices(last *feed.Record, place int) {
	index := last.Instrument.Index()
	bid, ask := &b.sides[2*index], &b.sides[2*index+1]
	for which, s := range [...]*side{bid, ask} {
		if s.moved == 0 {
			continue
		}
		s.moved = 0
		level := b.Best(index, feed.Side(which))
		b.bestPrices = b.bestPrices[:len(b.bestPrices)+1]
		e := &b.bestPrices[len(b.bestPrices)-1]
		e.Kind, e.Flags, e.Side, e.Code, e.Instrument = feed.KindBest, feed.Flags(1-ask.moved)*feed.FlagEnd, feed.Side(which), 0, last.Instrument
		e.VenueSeq, e.VenueNs, e.ReceivedNs = last.VenueSeq, last.VenueNs, last.ReceivedNs
		e.Price, e.Size, e.Aux, e.place = level.Price, level.Size, level.Orders, place+1
	}
}

// withExtras returns the batch with the extra records in their places.
func (b *Books) withExtras(records []feed.Record) []feed.Record {
	merged, from := b.merged[:0], 0
	best, orders := b.bestPrices, b.orderEvents
	for len(best)+len(orders) > 0 {
		var e *extra
		if len(orders) == 0 || len(best) > 0 && best[0].place <= orders[0].place {
			e, best = &best[0], best[1:]
		} else {
			e, orders = &orders[0], orders[1:]
		}
		merged, from = append(b.appendEchoed(merged, records[:e.place], from), e.Record), e.place
	}
	b.bestPrices, b.orderEvents = b.bestPrices[:0], b.orderEvents[:0]
	return b.appendEchoed(merged, records, from)
}

// appendEchoed appends the records from one on, and repeats as a KindBest each level
// that changeCells found to be one. Every record is repeated and most copies are then
// overwritten, which saves a branch each.
func (b *Books) appendEchoed(merged, records []feed.Record, from int) []feed.Record {
	n, echoes := len(merged), b.work.echoes[:]
	for i := from; i < len(records); i++ {
		r, echo := mem.At(records, i), mem.At(merged, n+1)
		*mem.At(merged, n), *echo = *r, *r
		echo.Kind, echo.Flags, echo.Code = feed.KindBest, feed.FlagEnd, 0
		n += 1 + int(*mem.At(echoes, i))
	}
	return merged[:n]
}
