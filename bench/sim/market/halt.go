package market

// A halt is timed in the symbol's own turns, so it looks alike at any rate.
const (
	turnsHalted    = 12
	turnsQuoteOnly = 6
)

func (m *Market) halt(s *stock) {
	s.haltTurns = turnsHalted
	m.emit(s, Event{Kind: Halt, Price: s.fair})
}

func (m *Market) haltedTurn(s *stock) {
	switch turn := s.haltTurns; {
	case turn == 1:
		m.reopen(s)
	case turn == turnsQuoteOnly:
		m.emit(s, Event{Kind: QuoteOnly})
	case turn < turnsQuoteOnly:
		m.emit(s, Event{Kind: Imbalance, Buy: m.rand.IntN(2) == 0, Size: drawSize(m.rand), Price: s.fair})
	default:
		m.addOrDelete(s)
	}
	s.haltTurns--
}

// reopen runs the auction, in which undisplayed interest takes the best order of one side.
func (m *Market) reopen(s *stock) {
	cross := Event{Kind: Cross}
	if o := s.best(m.rand.IntN(2) == 0); o != nil {
		cross.Size, cross.Price = o.size, o.price
		m.emit(s, Event{Kind: ExecuteInCross, Order: o.id, Size: o.size, Price: o.price, Match: m.NewMatch()})
		m.remove(s, o)
	}
	cross.Match = m.NewMatch()
	m.emit(s, cross)
	m.emit(s, Event{Kind: Resume})
}
