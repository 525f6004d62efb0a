package sim

import (
	"container/heap"
	"math"
)

const never = math.MaxInt64

// flight holds the packets that have left the venue and not yet arrived.
type flight struct {
	packets packetHeap
	spare   []*packet
	added   uint64
	lastNs  int64 // when the last of them arrives
}

type packet struct {
	dueNs int64
	order uint64 // keeps packets of one instant in the order they were sent
	line  int
	data  []byte
}

func (f *flight) add(line int, data []byte, dueNs int64) {
	var p *packet
	if n := len(f.spare); n > 0 {
		p, f.spare = f.spare[n-1], f.spare[:n-1]
	} else {
		p = new(packet)
	}
	*p = packet{dueNs, f.added, line, append(p.data[:0], data...)}
	f.added++
	f.lastNs = max(f.lastNs, dueNs)
	heap.Push(&f.packets, p)
}

func (f *flight) nextDueNs() int64 {
	if len(f.packets) == 0 {
		return never
	}
	return f.packets[0].dueNs
}

func (f *flight) deliverNext(emit func(line int, packet []byte)) {
	p := heap.Pop(&f.packets).(*packet)
	emit(p.line, p.data)
	f.spare = append(f.spare, p)
}

type packetHeap []*packet

func (h packetHeap) Len() int      { return len(h) }
func (h packetHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *packetHeap) Push(p any)   { *h = append(*h, p.(*packet)) }

func (h packetHeap) Less(i, j int) bool {
	if h[i].dueNs != h[j].dueNs {
		return h[i].dueNs < h[j].dueNs
	}
	return h[i].order < h[j].order
}

func (h *packetHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
