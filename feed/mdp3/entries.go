package mdp3

import (
	"errors"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/directory"
)

// The values of MDUpdateAction.
const (
	actionNew = iota
	actionChange
	actionDelete
	actionDeleteThru
	actionDeleteFrom
	actionOverlay
)

const (
	bookReset    = 'J'
	everyRank    = 255
	tradeIDSince = 7
)

var (
	errAction     = errors.New("entry's update action is unknown")
	errUnnumbered = errors.New("entry's RptSeq is 0")
)

var rankKinds = [...]feed.Kind{
	actionNew: feed.KindRankInsert, actionChange: feed.KindRankChange, actionDelete: feed.KindRankDelete,
	actionDeleteThru: feed.KindRankDeleteBest, actionDeleteFrom: feed.KindRankDeleteBest, actionOverlay: feed.KindRankOverlay,
}

func (d *decoder) decodeBook(t *template, entries *group) error {
	afterSize := t.afterSize()
	for i := range entries.count {
		entry := entries.entry(i)
		fields := (*[15]byte)(entry[afterSize:])
		index, rptSeq := d.instrument(le.Uint32(fields[0:])), le.Uint32(fields[4:])
		rank, action, side := fields[12], fields[13], sides[fields[14]]
		switch {
		case index < 0:
			return directory.ErrFull
		case side == feed.NoSide:
			d.addOtherEntry(index, rptSeq, fields[14])
			continue
		case int(action) >= len(rankKinds):
			return errAction
		case rptSeq == 0:
			return errUnnumbered
		case action == actionDeleteThru:
			rank = everyRank
		case rank-1 >= maxRank:
			return errRank
		}
		price, fits := t.priceAt(entry)
		size, orders := t.sizeOf(entry), countAt(fields[8:])
		switch {
		case !fits || price == feed.NoPrice && action <= actionChange:
			return errPrice
		case size < 0 && (size == badSize || action <= actionChange) || orders == badSize:
			return errSize
		}
		r := d.add(rankKinds[action], index, rptSeq)
		r.Side, r.Code, r.Price, r.Size, r.Aux = side, rank, price, max(size, 0), uint64(max(orders, 0))
	}
	return nil
}

// addOtherEntry deals with a book message's entry that is not a level.
func (d *decoder) addOtherEntry(index int, rptSeq uint32, entryType byte) {
	if entryType == bookReset {
		d.addUnusual(feed.KindClear, index).Seq = uint64(rptSeq)
	} else {
		d.addNumber(index, rptSeq)
	}
}

func (d *decoder) addNumber(index int, rptSeq uint32) {
	if rptSeq != 0 {
		d.add(feed.KindSequence, index, rptSeq).Aux = uint64(rptSeq - 1)
	}
}

func (d *decoder) decodeNumbered(t *template, entries *group) error {
	for i := range entries.count {
		fields := entries.entry(i)[t.securityAt:]
		index := d.instrument(le.Uint32(fields))
		if index < 0 {
			return directory.ErrFull
		}
		d.addNumber(index, le.Uint32(fields[4:]))
	}
	return nil
}

func (d *decoder) decodeTrades(m *message, entries *group) error {
	afterSize, aggressorAt, idAt := m.afterSize(), 24, 26
	if m.wide {
		aggressorAt, idAt = 32, 28
	}
	for i := range entries.count {
		entry := entries.entry(i)
		index, rptSeq := d.instrument(le.Uint32(entry[afterSize:])), le.Uint32(entry[afterSize+4:])
		price, fits := m.priceAt(entry)
		size, action := m.sizeOf(entry), entry[aggressorAt+1]
		switch {
		case index < 0:
			return directory.ErrFull
		case rptSeq == 0:
			return errUnnumbered
		case action > actionDelete:
			return errAction
		case !fits || price == feed.NoPrice:
			return errPrice
		case size < 0:
			return errSize
		}
		var id uint64
		if m.version >= tradeIDSince && entries.stride >= idAt+4 && le.Uint32(entry[idAt:]) != nullUint32 {
			id = uint64(le.Uint32(entry[idAt:]))
		}
		var flags feed.Flags
		if action != actionNew { // a correction is a break, and the trade as it should have been
			broken := d.addUnusual(feed.KindBreak, index)
			broken.Seq, broken.Aux, flags = uint64(rptSeq), id, feed.FlagLinked
		}
		if action != actionDelete {
			r := d.add(feed.KindTrade, index, rptSeq)
			r.Flags, r.Side, r.Price, r.Size, r.Aux = flags, restingSide(entry[aggressorAt]), price, size, id
		}
	}
	return nil
}

func restingSide(aggressor byte) feed.Side {
	switch aggressor {
	case 1:
		return feed.Ask
	case 2:
		return feed.Bid
	}
	return feed.NoSide
}
