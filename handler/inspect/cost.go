package inspect

// SocketBytes is how much of socket_buffer_mib the traffic takes while it waits.
func (t Traffic) SocketBytes() uint64 { return t.cost(socketOverheadBytes) }

// BufferBytes is how much of buffer_mib the traffic takes during a recovery.
func (t Traffic) BufferBytes() uint64 { return t.cost(bufferOverheadBytes) }
