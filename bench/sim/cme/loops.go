package cme

import (
	"slices"

	"github.com/twinfeed/twinfeed/bench/sim"
)

// pass is one turn of a loop. Its instruments are chosen when it begins, and each is
// sent as it stands when its packet leaves.
type pass struct {
	model   *Model
	resets  int // the model's when it began
	left    []*Instrument
	total   int
	packets uint64
	turns   int
}

// AppendLoop implements [sim.Looper].
func (x *exchange) AppendLoop(buf []byte, loop int, nowNs int64) []byte {
	if nowNs < x.upNs && !x.session.Ended() {
		return buf
	}
	if loop == sim.DefinitionLoop {
		p := &x.definitions
		if len(p.left) == 0 {
			p.begin(x.model, slices.Clone(x.model.instruments))
		}
		return p.appendPacket(buf, nowNs, func(e Encoder, in *Instrument) wire { return e.Definition(in.Listing, p.total) })
	}
	p := &x.snapshots
	if len(p.left) == 0 || p.model.resets != p.resets {
		model := x.model
		if x.trailing != nil && !x.session.Ended() && x.venue.DrawOldSnapshot() {
			model = x.trailing
		}
		p.begin(model, slices.DeleteFunc(slices.Clone(model.instruments), func(in *Instrument) bool { return in.rptSeq == 0 }))
	}
	if p.model.midEvent {
		if p.packets == 0 {
			p.left = nil // an instrument that is left out must be empty as of the first snapshot
		}
		return buf
	}
	return p.appendPacket(buf, nowNs, func(e Encoder, in *Instrument) wire { return e.snapshot(in, p.model.packets, p.total) })
}

func (p *pass) begin(model *Model, instruments []*Instrument) {
	*p = pass{model: model, resets: model.resets, left: instruments, total: len(instruments), turns: p.turns + 1}
	if p.turns%2 == 0 { // the venue promises no order
		slices.Reverse(p.left)
	}
}

func (p *pass) appendPacket(buf []byte, nowNs int64, encode func(Encoder, *Instrument) wire) []byte {
	p.packets++
	packet := wire(buf).packetHeader(p.packets, nowNs)
	if p.total == 0 {
		return append(packet, heartbeat()...)
	}
	for ; len(p.left) > 0; p.left = p.left[1:] {
		message := encode(Encoder{nowNs, edition(p.turns) % editions}, p.left[0])
		if len(packet)-len(buf)+len(message) > maxPayload {
			break
		}
		packet = append(packet, message...)
	}
	return packet
}
