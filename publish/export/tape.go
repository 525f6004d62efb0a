package export

import (
	"io"
	"strconv"

	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// Tape writes the trades CSV and the quotes CSV from a shard's records.
type Tape struct {
	trades, quotes io.Writer
	channels       []*tapeChannel
	carriers       map[string]*tapeChannel // by symbol; nil if there are several
	row            row
	err            error
}

type tapeChannel struct {
	name        string
	condition   feed.Condition
	instruments []tapeInstrument
	books       *book.Books // if quotes are wanted
}

type tapeInstrument struct {
	symbol, cell string
	condition    feed.Condition
	scale        feed.Scale
	open         []feed.Record // level changes of an event that has not ended
	quoted       quote
}

type quote struct {
	bid, ask feed.Level
	state    feed.State
}

// NewTape writes the headers. Either writer may be nil.
func NewTape(trades, quotes io.Writer) *Tape {
	t := &Tape{trades: trades, quotes: quotes, carriers: map[string]*tapeChannel{}}
	t.write(trades, row("symbol,time,price,size,id,side,kind,state,venue_seq,received\n"))
	t.write(quotes, row("symbol,time,bid,bid_size,ask,ask_size,state,venue_seq,received\n"))
	return t
}

// AddChannel must be called for each channel of the shard, in order.
func (t *Tape) AddChannel(described ring.Channel) (err error) {
	c := &tapeChannel{name: described.Name}
	if t.quotes != nil {
		c.books, err = book.New(book.Options{Instruments: described.Instruments})
	}
	if err == nil {
		t.channels = append(t.channels, c)
	}
	return err
}

// Err returns the first error in writing.
func (t *Tape) Err() error { return t.err }

// Close frees the tape's books.
func (t *Tape) Close() {
	for _, c := range t.channels {
		if c.books != nil {
			c.books.Close()
		}
	}
}

func (t *Tape) write(w io.Writer, r row) {
	if w != nil && t.err == nil {
		_, t.err = w.Write(r)
	}
	t.row = r[:0]
}

// Take is a shard's Tap.
func (t *Tape) Take(records []feed.Record) {
	for i := range records {
		r := &records[i]
		if r.Kind == feed.KindLevel && t.quotes == nil {
			continue
		}
		c := t.channels[r.Instrument.Channel()]
		if r.Instrument.Index() == feed.WholeChannel {
			t.takeWide(c, r)
			continue
		}
		in := c.instrument(r.Instrument.Index())
		switch r.Kind {
		case feed.KindLevel, feed.KindClear:
			if t.quotes != nil {
				in.open = append(in.open, *r)
			}
		case feed.KindDefinition:
			in.scale = r.Scale()
		case feed.KindTrade:
			t.writeTrade(c, in, r)
		case feed.KindSymbol:
			t.name(c, in, r.Symbol().String())
		case feed.KindState:
			in.condition = r.Condition()
			t.restate(c, in, r)
		}
		if len(in.open) > 0 && (r.Flags&feed.FlagEnd != 0 || len(in.open) == feed.MaxBatch) {
			t.writeQuote(c, in, r)
		}
	}
}

func (t *Tape) takeWide(c *tapeChannel, r *feed.Record) {
	switch r.Kind {
	case feed.KindState:
		c.condition = r.Condition()
		for i := range c.instruments {
			t.restate(c, &c.instruments[i], r)
		}
	case feed.KindReset:
		// Or the old session's last quotes would seem to stand.
		none := feed.Level{Price: feed.NoPrice}
		for i := range c.instruments {
			if in := &c.instruments[i]; in.quoted != (quote{}) {
				t.showQuote(in, quote{none, none, feed.Syncing}, r)
			}
		}
		c.instruments = nil
		for empty := c.books == nil; !empty; {
			empty = c.books.Scrub()
		}
	}
}

func (c *tapeChannel) instrument(index int) *tapeInstrument {
	for len(c.instruments) <= index {
		c.instruments = append(c.instruments, tapeInstrument{cell: strconv.Itoa(len(c.instruments))})
	}
	return &c.instruments[index]
}

// name gives an instrument its symbol, with @channel from the moment that a
// second channel has the same one.
func (t *Tape) name(c *tapeChannel, in *tapeInstrument, symbol string) {
	in.symbol, in.cell = symbol, cell(symbol)
	first, seen := t.carriers[symbol]
	if !seen || first == c {
		t.carriers[symbol] = c
		return
	}
	t.carriers[symbol], in.cell = nil, cell(symbol+"@"+c.name)
	for i := 0; first != nil && i < len(first.instruments); i++ {
		if other := &first.instruments[i]; other.symbol == symbol {
			other.cell = cell(symbol + "@" + first.name)
		}
	}
}

func (t *Tape) writeTrade(c *tapeChannel, in *tapeInstrument, r *feed.Record) {
	if t.trades == nil {
		return
	}
	t.write(t.trades, t.row.text(in.cell).time(r.VenueNs).priceAndSize(in.scale, r.Price, r.Size).uint(r.Aux).text(r.Side.String()).
		text(tradeKind(r)).text(c.condition.Worst(in.condition).State.String()).uint(r.VenueSeq).time(r.ReceivedNs).end())
}

func tradeKind(r *feed.Record) string {
	switch {
	case r.Code != 0:
		return "auction_" + feed.Auction(r.Code).String()
	case r.Flags&feed.FlagOutside != 0:
		return "outside_hours"
	case r.Flags&feed.FlagOddLot != 0:
		return "odd_lot"
	case r.Flags&feed.FlagHidden != 0:
		return "hidden"
	}
	return "regular"
}

func (t *Tape) writeQuote(c *tapeChannel, in *tapeInstrument, r *feed.Record) {
	c.books.Apply(in.open, true)
	in.open = in.open[:0]
	index := r.Instrument.Index()
	q := quote{c.books.Best(index, feed.Bid), c.books.Best(index, feed.Ask), c.condition.Worst(in.condition).State}
	q.bid.Orders, q.ask.Orders = 0, 0
	if in.quoted != (quote{}) || q.bid.Size != 0 || q.ask.Size != 0 {
		t.showQuote(in, q, r)
	}
}

// restate repeats an instrument's last quote under its new state.
func (t *Tape) restate(c *tapeChannel, in *tapeInstrument, r *feed.Record) {
	if q := in.quoted; q != (quote{}) && len(in.open) == 0 {
		q.state = c.condition.Worst(in.condition).State
		t.showQuote(in, q, r)
	}
}

func (t *Tape) showQuote(in *tapeInstrument, q quote, r *feed.Record) {
	if q == in.quoted {
		return
	}
	in.quoted = q
	t.write(t.quotes, t.row.text(in.cell).time(r.VenueNs).priceAndSize(in.scale, q.bid.Price, q.bid.Size).priceAndSize(in.scale, q.ask.Price, q.ask.Size).
		text(q.state.String()).uint(r.VenueSeq).time(r.ReceivedNs).end())
}
