package export

import (
	"fmt"
	"strconv"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/internal/jsontext"
)

// Epoch returns an epoch as every output writes it.
func Epoch(epoch uint64) string { return fmt.Sprintf("%016x", epoch) }

// AppendRecord appends a record as a JSON line. channel and symbol are from
// jsontext.Quote; symbol is empty for a record about a whole channel.
func AppendRecord(line []byte, r *feed.Record, scale feed.Scale, channel, symbol string) []byte {
	o := jsontext.Object(append(append(append(line, `{"kind":"`...), r.Kind.String()...), '"')).Raw("channel", channel)
	if symbol != "" {
		o = o.Raw("symbol", symbol)
	}
	o = o.Uint("seq", r.Seq).Uint("venue_seq", r.VenueSeq).Time("time", r.VenueNs).Time("received", r.ReceivedNs)
	return append(withFields(o, r, scale).Flag("end", r.Flags&feed.FlagEnd != 0), '}', '\n')
}

func withFields(o jsontext.Object, r *feed.Record, scale feed.Scale) jsontext.Object {
	switch r.Kind {
	case feed.KindOrder:
		return o.Word("action", feed.OrderAction(r.Code).String()).Word("side", r.Side.String()).
			Price("price", scale, r.Price).Size("size", scale, r.Size).Uint("order", r.Aux)
	case feed.KindLevel, feed.KindBest:
		return o.Word("side", r.Side.String()).Price("price", scale, r.Price).Size("size", scale, r.Size).Uint("orders", r.Aux).
			Flag("crossed", r.Flags&feed.FlagCrossed != 0)
	case feed.KindTrade:
		return o.Word("side", r.Side.String()).Price("price", scale, r.Price).Size("size", scale, r.Size).Uint("id", r.Aux).Word("trade", tradeKind(r)).TradeFlags(r.Flags)
	case feed.KindBreak:
		return o.Uint("id", r.Aux)
	case feed.KindDefinition:
		return o.Int("round_lot", r.Size).Uint("number", r.Aux).Price("display_factor", feed.Scale{}, r.Price).Int("size_decimals", int64(r.Code))
	case feed.KindStatus:
		return o.Word("status", feed.Status(r.Code).String()).Raw("reason", jsontext.Quote(r.Text())).Flag("assumed", r.Flags&feed.FlagAssumed != 0)
	case feed.KindHalt:
		return o.Raw("halted", strconv.FormatBool(r.Aux != 0))
	case feed.KindImbalance, feed.KindIndicative:
		return o.Auction(r, scale)
	case feed.KindNotice:
		return o.Word("notice", feed.Notice(r.Code).String()).Price("price", scale, r.Price).Int("figure", r.Size).Raw("text", jsontext.Quote(r.Text()))
	case feed.KindState:
		return o.Condition(r.Condition())
	case feed.KindPhase:
		return o.Word("phase", feed.Phase(r.Code).String())
	case feed.KindHole:
		return o.Word("reason", feed.Reason(r.Aux).String()).Int("count", r.Size)
	}
	return o
}
