package record

import "cmp"

// MemoryBytes is what a recorder takes at the start for its queue.
func (o Options) MemoryBytes() int { return cmp.Or(o.QueueBytes, defaultQueueBytes) }
