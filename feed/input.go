package feed

// Packet is one datagram as an input received it.
type Packet struct {
	Data       []byte
	ReceivedNs int64 // Unix time, from the kernel or the capture
	Cut        bool  // Data is only the start of the datagram
}

// Input is one line of a channel. Only its shard may call it.
type Input interface {
	// Receive returns waiting packets without blocking or allocating. They are
	// valid until the next call. more reports that others may still be waiting.
	Receive() (packets []Packet, more bool, err error)

	// Drops is the running total of packets that this host discarded because
	// the input's buffer was full. It may cost a system call.
	Drops() uint64
}
