package pack

// More reports whether any bytes are left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Damaged reports whether there has been a fault so far.
func (r *Reader) Damaged() bool { return r.damaged }

// Section adds bytes with their length.
func (w Writer) Section(data []byte) Writer { return append(w.Count(len(data)), data...) }

// Section takes what Writer.Section added, without copying it.
func (r *Reader) Section() []byte {
	n := r.Count(1)
	section := r.rest[:n:n]
	r.rest = r.rest[n:]
	return section
}
