// Package sim is the venue-neutral half of the exchange simulator: pacing, sessions,
// line and server faults, sockets, captures and a naive book. A sub-package such as
// nasdaq adds the wire formats by implementing [Protocol].
//
// A [Venue] is a pure state machine: the same options and calls give the same bytes.
// [Network] and [WriteCapture] drive one against a clock or into a file.
//
// Nothing here may import the handler, its books or its decoders. The simulator is
// their oracle, and shared code would let one misreading pass on both sides.
package sim
