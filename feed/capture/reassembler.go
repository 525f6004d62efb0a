package capture

import "slices"

const (
	// maxAssemblies bounds memory to 8 MiB. At the limit the oldest is given up.
	maxAssemblies = 128

	// A datagram must be complete within both limits. A busy sender reuses an
	// IP identifier after 65,536 packets, which can be well under a second, and
	// the new datagram must not be finished with pieces of the old.
	maxAssemblyAgeNs     = nsPerSecond
	maxAssemblyAgeFrames = 1 << 15

	// endedFile marks an assembly that any file may continue.
	endedFile = -1
)

// reassembler puts IPv4 fragments together, separately for each file and
// interface. gopacket's ip4defrag has no memory bound, allocates per fragment
// and does not notice when a repeated fragment holds different bytes.
type reassembler struct {
	slots []assemblySlot // oldest first
	spare []*assembly
	stats *Stats
}

type fragmentKey struct {
	source, destination [4]byte
	id                  uint16
	iface               int
}

type assemblySlot struct {
	key        fragmentKey
	file       int
	firstNs    int64
	firstFrame uint64
	*assembly
}

// add returns the UDP segment that the piece completes, valid until the next
// call, or nil.
func (r *reassembler) add(key fragmentKey, file int, timeNs int64, piece fragment) []byte {
	if !piece.isPossible() {
		r.stats.BadHeaders++
		return nil
	}
	r.expire(timeNs)
	at := r.find(key, file)
	if at >= 0 && (r.hasExpired(&r.slots[at], timeNs) || r.slots[at].contradicts(piece)) {
		r.drop(at)
		at = -1
	}
	if at < 0 {
		at = r.begin(assemblySlot{key: key, firstNs: timeNs, firstFrame: r.stats.Frames})
	}
	r.slots[at].file = file
	segment := r.slots[at].add(piece)
	if segment != nil {
		r.stats.Reassembled++
	}
	return segment
}

// find prefers the file's own assembly to one that another file left behind.
func (r *reassembler) find(key fragmentKey, file int) int {
	found := -1
	for i := len(r.slots) - 1; i >= 0; i-- {
		switch slot := &r.slots[i]; {
		case slot.key.id != key.id || slot.key != key:
		case slot.file == file:
			return i
		case slot.file == endedFile && slot.isWaiting():
			found = i
		}
	}
	return found
}

func (r *reassembler) begin(slot assemblySlot) int {
	if len(r.slots) == maxAssemblies {
		finished := slices.IndexFunc(r.slots, func(s assemblySlot) bool { return !s.isWaiting() })
		r.drop(max(finished, 0))
	}
	if last := len(r.spare) - 1; last >= 0 {
		slot.assembly, r.spare = r.spare[last], r.spare[:last]
		slot.reset()
	} else {
		slot.assembly = new(assembly)
	}
	r.slots = append(r.slots, slot)
	return len(r.slots) - 1
}

func (r *reassembler) hasExpired(slot *assemblySlot, nowNs int64) bool {
	ageNs := nowNs - slot.firstNs // negative if the capture's clock was set back
	return max(ageNs, -ageNs) > maxAssemblyAgeNs || r.stats.Frames-slot.firstFrame > maxAssemblyAgeFrames
}

func (r *reassembler) expire(nowNs int64) {
	for len(r.slots) > 0 && r.hasExpired(&r.slots[0], nowNs) {
		r.drop(0)
	}
}

func (r *reassembler) drop(at int) {
	if r.slots[at].isWaiting() {
		r.stats.Incomplete++
	}
	r.spare = append(r.spare, r.slots[at].assembly)
	r.slots = slices.Delete(r.slots, at, at+1)
}

// endFile lets the next of a rotated series finish what this file began.
func (r *reassembler) endFile(file int) {
	for i := range r.slots {
		if r.slots[i].file == file {
			r.slots[i].file = endedFile
		}
	}
}

func (r *reassembler) dropAll() {
	for len(r.slots) > 0 {
		r.drop(0)
	}
}
