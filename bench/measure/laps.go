package main

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/twinfeed/twinfeed/feed/mem"
)

// Offsets in ITCH messages.
const (
	locateAt, timeAt, referenceAt, eventCodeAt = 1, 5, 11, 11
	deleteBytes                                = 19
)

// uniqueAt lists where each type has an order reference or a match number, which a day never repeats.
var uniqueAt = [256][]int{
	'A': {11}, 'F': {11}, 'D': {11}, 'X': {11}, 'U': {11, 19}, 'E': {11, 23}, 'C': {11, 23}, 'P': {36}, 'Q': {31}, 'B': {11},
}

// lengthened is a day that goes round and round. Each lap ends by deleting the
// orders that are left, and the next has new references and match numbers.
type lengthened struct {
	packets
	storage   []byte
	lastBlock int    // where in storage the last message has its length
	count     uint16 // of messages in the last packet
}

// lengthen returns so many messages in packets that lie end to end, and the memory that holds them.
func lengthen(day *packets, messages uint64) (*packets, *mem.Region, error) {
	closing, highest := closingDeletes(day)
	if highest == 0 {
		return nil, nil, errors.New("the day file has no orders")
	}
	const mostBytesEach = 64
	region, err := mem.Reserve(int(messages)*mostBytesEach + maxPayloadBytes)
	if err != nil {
		return nil, nil, err
	}
	l := &lengthened{storage: region.Bytes[:0]}
	// A multiple of four keeps each reference with its one of Nasdaq's four counters.
	for shift := uint64(0); l.messages < messages; shift += highest&^3 + 4 {
		for _, message := range messagesOf(day.all...) {
			closes := message[0] == 'S' && strings.IndexByte("MEC", message[eventCodeAt]) >= 0
			opens := message[0] == 'S' || message[0] == 'R'
			if l.messages < messages && !closes && (shift == 0 || !opens) {
				l.add(message, shift)
			}
		}
		for _, message := range closing[:min(uint64(len(closing)), messages-l.messages)] {
			l.add(message[:], shift)
		}
	}
	return &l.packets, &region, nil
}

// pad fills the last packet by adding zeros to its last message, as a newer
// version of ITCH may add fields. UDP_SEGMENT needs packets of one size.
func (l *lengthened) pad() {
	if len(l.all) > 0 {
		packet := &l.all[len(l.all)-1]
		l.storage, *packet = l.storage[:len(l.storage)+maxPayloadBytes-len(*packet)], (*packet)[:maxPayloadBytes]
		binary.BigEndian.PutUint16(l.storage[l.lastBlock:], uint16(len(l.storage)-l.lastBlock-2))
	}
}

func (l *lengthened) add(message []byte, shift uint64) {
	if len(l.all) == 0 || len(l.all[len(l.all)-1])+2+len(message) > maxPayloadBytes {
		l.pad()
		l.all, l.count = append(l.all, appendMoldHeader(l.storage[len(l.storage):], l.messages+1, 0)), 0
		l.storage = l.storage[:len(l.storage)+moldHeaderBytes]
	}
	l.lastBlock = len(l.storage)
	l.storage = appendBlock(l.storage, message)
	l.messages, l.count = l.messages+1, l.count+1
	packet := &l.all[len(l.all)-1]
	*packet = (*packet)[:len(*packet)+2+len(message)]
	binary.BigEndian.PutUint16((*packet)[moldHeaderBytes-2:], l.count)

	added := l.storage[len(l.storage)-len(message):]
	for _, at := range uniqueAt[added[0]] {
		binary.BigEndian.PutUint64(added[at:], binary.BigEndian.Uint64(added[at:])+shift)
	}
	// The venue's clock must not go back between laps.
	const openingNs, nsEach = 34_200e9, 100
	ns := openingNs + l.messages*nsEach
	binary.BigEndian.PutUint16(added[timeAt:], uint16(ns>>32))
	binary.BigEndian.PutUint32(added[timeAt+2:], uint32(ns))
}

// closingDeletes returns the messages that would empty the books, and the day's highest unique number.
func closingDeletes(day *packets) (deletes [][deleteBytes]byte, highest uint64) {
	type order struct {
		locate [2]byte
		shares uint32
	}
	orders, be := map[uint64]order{}, binary.BigEndian
	for _, m := range messagesOf(day.all...) {
		for _, at := range uniqueAt[m[0]] {
			highest = max(highest, be.Uint64(m[at:]))
		}
		switch reference := m[referenceAt:]; m[0] {
		case 'A', 'F':
			orders[be.Uint64(reference)] = order{[2]byte(m[locateAt:]), be.Uint32(m[20:])}
		case 'U':
			delete(orders, be.Uint64(reference))
			orders[be.Uint64(m[19:])] = order{[2]byte(m[locateAt:]), be.Uint32(m[27:])}
		case 'D':
			delete(orders, be.Uint64(reference))
		case 'E', 'C', 'X':
			if o, taken := orders[be.Uint64(reference)], be.Uint32(m[19:]); taken < o.shares {
				orders[be.Uint64(reference)] = order{o.locate, o.shares - taken}
			} else {
				delete(orders, be.Uint64(reference))
			}
		}
	}
	for _, reference := range slices.Sorted(maps.Keys(orders)) {
		message := [deleteBytes]byte{'D', orders[reference].locate[0], orders[reference].locate[1]}
		be.PutUint64(message[referenceAt:], reference)
		deletes = append(deletes, message)
	}
	return deletes, highest
}
