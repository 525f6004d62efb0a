package recovery

import "github.com/twinfeed/twinfeed/feed"

// Loan is the snapshot server in the hands of an audit. Its requests count against
// the quota, but its failures delay no repair. The Owner must End it when it is
// asked to prepare for a snapshot.
type Loan struct {
	r      *Recovery
	open   bool
	loaded download
	asked  feed.Hole
}

// Loan returns the server's loan, or nil if there is no server.
func (r *Recovery) Loan() *Loan {
	if r.snapshot == nil {
		return nil
	}
	return &Loan{r: r}
}

// Available reports whether the quota has a request to spare or, if it is urgent, any.
func (l *Loan) Available(nowNs int64, urgent bool) bool { return l.r.snapshot.available(nowNs, urgent) }

// Begin asks for a snapshot that includes all before a number.
func (l *Loan) Begin(first uint64, nowNs int64) {
	l.open, l.loaded, l.asked = true, download{}, feed.Hole{Session: l.r.stream.Session(), First: first, End: first}
	l.r.snapshot.begin(nowNs)
}

// Step hands a slice to load. Once the snapshot is whole it ends the connection,
// and returns the first number to apply.
func (l *Loan) Step(nowNs int64, load func(*feed.Frame) error) (work int, next uint64, err error) {
	l.r.snapshot.speak(l.asked, nowNs)
	switch work, err = l.r.fetch(&l.loaded, nowNs, load); {
	case err != nil:
	case l.loaded.next >= l.asked.First:
		l.End(nowNs)
	case l.loaded.next != 0:
		err = errOldSnapshot
	case l.r.snapshot.stalled(nowNs):
		err = errStalled
	}
	return work, l.loaded.next, err
}

// Confirmed reports whether the lines have gone on since the snapshot, which shows
// that it is not of a later numbering.
func (l *Loan) Confirmed() bool { return l.r.stream.HeardSince(l.loaded.atNs) }

// Astray returns an error if the lines have not reached a whole snapshot within the
// server's timeout. Given long enough, they would reach one of any other numbering.
func (l *Loan) Astray(nowNs int64) error {
	if l.loaded.next > l.r.stream.Highest() && nowNs-l.loaded.atNs > int64(l.r.snapshot.Timeout) {
		return errAhead
	}
	return nil
}

// End closes the connection, if it is open.
func (l *Loan) End(nowNs int64) {
	if l.open {
		l.open = false
		l.r.snapshot.end(nowNs)
	}
}
