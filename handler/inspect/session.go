package inspect

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/twinfeed/twinfeed/arbitrate"
	"github.com/twinfeed/twinfeed/feed"
)

const (
	maxOpenSessions   = 4  // that a slow line can still add to
	maxListedSessions = 64 // later ones count only in the totals
)

// session follows one run of a numbering.
type session struct {
	Session
	name    feed.Session
	restart packet // the one that took the numbering back, if one did
	sentNs  int64  // the latest
	merged  coverage
	tracks  []coverage // by line
	leads   [2]lead
}

func (s *session) track(l *line) *coverage {
	for len(s.tracks) <= l.index {
		s.tracks = append(s.tracks, coverage{})
	}
	return &s.tracks[l.index]
}

// isRewoundBy reports a lower number that was sent later.
func (s *session) isRewoundBy(l *line, p *packet) bool {
	return p.sentNs > s.sentNs && p.first < s.track(l).end
}

func (s *session) isFarFrom(p *packet) bool {
	return s.merged.begun && (p.first > s.merged.end+arbitrate.DefaultWindow || p.end+arbitrate.DefaultWindow < s.merged.first)
}

// sessionOf returns nil for a new name.
func (c *channel) sessionOf(p *packet) *session {
	for _, s := range slices.Backward(c.open) {
		if beforeRestart := p.sentNs < s.restart.sentNs && p.end > s.restart.end; s.name == p.session && !beforeRestart {
			return s
		}
	}
	return nil
}

// place counts the packet that was just decoded. A jump, or a new numbering
// that is not at 1, may be one damaged header, so a second packet must bear it out.
func (c *channel) place(l *line, p *packet) {
	s := c.sessionOf(p)
	begins := s == nil || s.isRewoundBy(l, p)
	opener := p
	if begins && p.first != 1 && c.sessions > 0 || !begins && s.isFarFrom(p) {
		if opener = c.witnessFor(l, p); opener == nil {
			l.dismissSuspect()
			l.suspect = new(*p)
			return
		}
	}
	if begins {
		s = c.begin(opener, s != nil)
	}
	if opener != p {
		c.acquit(s, opener)
	}
	if c.count(s, l, p) && s == c.open[len(c.open)-1] {
		c.instruments.take(c.batch.Records)
	}
}

// witnessFor returns a suspect of any line that a packet goes on from, or
// that another line repeats.
func (c *channel) witnessFor(from *line, p *packet) *packet {
	for _, l := range c.lines {
		w := l.suspect
		if w != nil && w.session == p.session && p.end-w.first <= arbitrate.DefaultWindow && (l != from || p.first >= w.end) {
			return w
		}
	}
	return nil
}

func (c *channel) acquit(s *session, p *packet) {
	l := c.lines[slices.IndexFunc(c.lines, func(l *line) bool { return l.suspect == p })]
	l.suspect = nil
	c.count(s, l, p)
}

func (l *line) dismissSuspect() {
	if l.suspect != nil {
		l.Stray++
		l.suspect = nil
	}
}

func (c *channel) begin(p *packet, restart bool) *session {
	if len(c.open) == maxOpenSessions {
		c.closeOldest()
	}
	s := &session{Session: Session{Name: nameOf(p.session), Restart: restart}, name: p.session}
	if restart {
		s.restart = *p
		c.restarts++
	}
	c.open = append(c.open, s)
	c.sessions++
	c.instruments.settle()
	c.decoder.BeginSession(p.timeNs)
	// The indexes in the batch were those of the session before.
	if c.frame.First != c.frame.End && c.decoder.Decode(&c.frame, c.batch) != nil {
		c.batch.Records = c.batch.Records[:0]
	}
	return s
}

func (c *channel) closeOldest() {
	s := c.open[0]
	c.open = slices.Delete(c.open, 0, 1)
	s.First, s.Next, s.Loss = s.merged.first, s.merged.end, s.merged.loss()
	c.loss.add(s.Loss)
	for _, l := range c.lines {
		own := s.track(l)
		l.add(own.loss())
		l.Outside += s.Next - s.First - (own.end - own.first)
	}
	if len(c.closed) < maxListedSessions {
		c.closed = append(c.closed, s.Session)
	}
}

// nameOf gives anything but printable ASCII in hexadecimal, so that a capture
// cannot write to the terminal.
func nameOf(session feed.Session) string {
	name := bytes.TrimRight(session[:], "\x00")
	if slices.ContainsFunc(name, func(c byte) bool { return c < ' ' || c > '~' }) {
		return "0x" + hex.EncodeToString(name)
	}
	return string(bytes.TrimSpace(name))
}
