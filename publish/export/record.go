package export

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/twinfeed/twinfeed/feed"
)

// Epoch returns an epoch as every output writes it.
func Epoch(epoch uint64) string { return fmt.Sprintf("%016x", epoch) }

// Quote returns a feed's or a user's text as a JSON string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // cannot fail on a string
	return string(quoted)
}

// object builds a JSON object. Numbers that can pass 2^53 are strings.
type object []byte

func (o object) key(key string) object        { return append(append(append(o, ',', '"'), key...), '"', ':') }
func (o object) raw(key, value string) object { return append(o.key(key), value...) }

// word adds a name of our own, which needs no escaping, unless it is empty.
func (o object) word(key, word string) object {
	if word == "" {
		return o
	}
	return append(append(append(o.key(key), '"'), word...), '"')
}

func (o object) int(key string, value int64) object {
	return append(strconv.AppendInt(append(o.key(key), '"'), value, 10), '"')
}

func (o object) uint(key string, value uint64) object {
	return append(strconv.AppendUint(append(o.key(key), '"'), value, 10), '"')
}

func (o object) time(key string, ns int64) object {
	if ns == 0 {
		return o
	}
	return o.int(key, ns)
}

func (o object) price(key string, scale feed.Scale, price feed.Price) object {
	if price == feed.NoPrice {
		return o.raw(key, "null")
	}
	return append(scale.AppendPrice(append(o.key(key), '"'), price), '"')
}

func (o object) size(key string, scale feed.Scale, size int64) object {
	return append(scale.AppendSize(append(o.key(key), '"'), size), '"')
}

func (o object) flag(key string, set bool) object {
	if !set {
		return o
	}
	return o.raw(key, "true")
}

// AppendRecord appends a record as a JSON line. channel and symbol are from
// Quote; symbol is empty for a record about a whole channel.
func AppendRecord(line []byte, r *feed.Record, scale feed.Scale, channel, symbol string) []byte {
	o := object(append(append(append(line, `{"kind":"`...), r.Kind.String()...), '"')).raw("channel", channel)
	if symbol != "" {
		o = o.raw("symbol", symbol)
	}
	o = o.uint("seq", r.Seq).uint("venue_seq", r.VenueSeq).time("time", r.VenueNs).time("received", r.ReceivedNs)
	return append(o.fields(r, scale).flag("end", r.Flags&feed.FlagEnd != 0), '}', '\n')
}

func (o object) fields(r *feed.Record, scale feed.Scale) object {
	switch r.Kind {
	case feed.KindLevel:
		return o.word("side", r.Side.String()).price("price", scale, r.Price).size("size", scale, r.Size).uint("orders", r.Aux).
			flag("crossed", r.Flags&feed.FlagCrossed != 0)
	case feed.KindTrade:
		return o.word("side", r.Side.String()).price("price", scale, r.Price).size("size", scale, r.Size).uint("id", r.Aux).word("trade", tradeKind(r)).
			flag("odd_lot", r.Flags&feed.FlagOddLot != 0).flag("outside_hours", r.Flags&feed.FlagOutside != 0).
			flag("sweep", r.Flags&feed.FlagSweep != 0).flag("exempt", r.Flags&feed.FlagExempt != 0)
	case feed.KindBreak:
		return o.uint("id", r.Aux)
	case feed.KindDefinition:
		return o.int("round_lot", r.Size).uint("number", r.Aux).price("display_factor", feed.Scale{}, r.Price).int("size_decimals", int64(r.Code))
	case feed.KindStatus:
		return o.word("status", feed.Status(r.Code).String()).raw("reason", Quote(r.Text())).flag("assumed", r.Flags&feed.FlagAssumed != 0)
	case feed.KindHalt:
		return o.raw("halted", strconv.FormatBool(r.Aux != 0))
	case feed.KindImbalance:
		return o.word("auction", feed.Auction(r.Code).String()).word("side", r.Side.String()).
			price("reference", scale, r.Price).int("imbalance", r.Size).uint("paired", r.Aux)
	case feed.KindIndicative:
		return o.word("auction", feed.Auction(r.Code).String()).price("near", scale, r.Price).price("far", scale, feed.Price(r.Aux))
	case feed.KindNotice:
		return o.word("notice", feed.Notice(r.Code).String()).price("price", scale, r.Price).int("figure", r.Size).raw("text", Quote(r.Text()))
	case feed.KindState:
		c := r.Condition()
		return o.word("state", c.State.String()).word("reason", c.Reason.String()).flag("lagging", c.Lagging)
	case feed.KindPhase:
		return o.word("phase", feed.Phase(r.Code).String())
	case feed.KindHole:
		return o.word("reason", feed.Reason(r.Aux).String()).int("count", r.Size)
	}
	return o
}
