package nasdaq

import "github.com/twinfeed/twinfeed/bench/sim/market"

const eventsPerNotice = 200

func (d *day) queueOpening() {
	d.enqueue(d.systemEvent('O'))
	for symbol := range d.symbols {
		d.enqueue(d.directory(symbol))
	}
	for symbol := range d.symbols {
		d.enqueue(d.tradingAction(symbol, 'T', ""))
	}
	const indexPoint = 100_000_000 // V alone has eight decimals
	d.enqueue(d.begin('V', 0).u64(6378 * indexPoint).u64(5966 * indexPoint).u64(5486 * indexPoint))
	d.enqueue(d.systemEvent('S'))
	d.enqueue(d.systemEvent('Q'))
	for symbol := range d.symbols {
		d.enqueue(d.cross(market.Event{Symbol: symbol, Match: d.market.NewMatch()}, 'O'))
	}
}

// queueNotice queues the nth of the messages that leave the books alone. The rarest
// types come first and only once, so that a short run has them all.
func (d *day) queueNotice(n int) {
	symbol := d.rand.IntN(len(d.symbols))
	price := d.market.FairPrice(symbol)
	switch {
	case n == 1:
		const noon = 12 * 60 * 60
		d.enqueue(d.begin('K', 0).stock(d.symbols[symbol]).u32(noon).char('A').price(price))
		d.enqueue(d.about('O', symbol).char('N').price(price / 2).price(price * 2).price(price).
			u64(0).price(price - price/10).price(price + price/10))
		d.enqueue(d.begin('W', 0).char('1'))
	case n%4 == 0:
		d.enqueue(d.about('N', symbol).char("BSAN"[d.rand.IntN(4)]))
	case n%4 == 1:
		d.enqueue(d.about('Y', symbol).char("01"[d.rand.IntN(2)]))
	case n%4 == 2:
		d.enqueue(d.begin('L', d.locate(symbol)).chars(d.anyParticipant()).stock(d.symbols[symbol]).chars("YNA"))
	default:
		d.enqueue(d.about('h', symbol).chars("QH"))
		d.enqueue(d.about('h', symbol).chars("QT"))
	}
}

func (d *day) systemEvent(code byte) wire { return d.begin('S', 0).char(code) }

// directory lists an ordinary common stock with a round lot of 100.
func (d *day) directory(symbol int) wire {
	const roundLot, leverage = 100, 0
	return d.about('R', symbol).chars("QN").u32(roundLot).chars("NC").text("Z", 2).chars("PNN1N").u32(leverage).char('N')
}

func (d *day) tradingAction(symbol int, state byte, reason string) wire {
	return d.about('H', symbol).char(state).char(' ').text(reason, 4)
}

func (d *day) auctionCollar(symbol int, reference int64) wire {
	const extensions = 0
	return d.about('J', symbol).price(reference).price(reference + reference/20).price(reference - reference/20).u32(extensions)
}
