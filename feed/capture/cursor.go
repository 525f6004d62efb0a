package capture

// cursor is one file's place in a merge.
type cursor struct {
	frame  frame // the next to be decoded
	index  int
	file   *File
	source frameSource // nil while the file waits for its turn

	sawKnownLink bool
}

// advance reads the next frame of a known link type. A file that ends having
// had only other frames is refused.
func (c *cursor) advance(stats *Stats) error {
	if c.source == nil {
		c.source = c.file.format(c.file)
	}
	for skipped := false; ; skipped = true {
		if err := c.source.next(&c.frame); err != nil {
			if skipped && !c.sawKnownLink {
				return &unknownLinkError{c.file.name, c.frame.link}
			}
			return err
		}
		if isKnownLink(c.frame.link) {
			c.sawKnownLink = true
			return nil
		}
		stats.Frames++
		stats.UnknownLink++
	}
}

// park keeps only the time of the first frame, if the file can be read again
// when that time comes. Of a rotated series, one file at a time holds memory.
func (c *cursor) park() bool {
	if !c.file.rewind() {
		return false
	}
	c.source, c.frame = nil, frame{timeNs: c.frame.timeNs}
	return true
}

func (c *cursor) precedes(other *cursor) bool {
	return c.frame.timeNs < other.frame.timeNs || (c.frame.timeNs == other.frame.timeNs && c.index < other.index)
}
