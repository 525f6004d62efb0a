package nasdaq

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/twinfeed/twinfeed/bench/sim"
)

const (
	userSize     = 6
	passwordSize = 10
	sequenceSize = 20
	loginSize    = userSize + passwordSize + sessionNameSize + sequenceSize

	notAuthorized       = 'A'
	sessionNotAvailable = 'S'
)

type login struct {
	user, password, session string
	seq                     uint64
}

// parseLogin ignores bytes past the known fields, where SoupBinTCP 4.10 adds one.
func parseLogin(payload []byte) (l login, ok bool) {
	if len(payload) < loginSize {
		return login{}, false
	}
	field := func(size int) string {
		text := strings.Trim(string(payload[:size]), " ")
		payload = payload[size:]
		return text
	}
	l = login{user: field(userSize), password: field(passwordSize), session: field(sessionNameSize)}
	seq, err := strconv.ParseUint("0"+field(sequenceSize), 10, 64)
	l.seq = seq
	return l, err == nil
}

// rejection returns the reason to turn a login away, or 0.
func (x *exchange) rejection(service sim.Service, l login) byte {
	options := x.venue.Options()
	switch {
	case !strings.EqualFold(l.user, options.User) || !strings.EqualFold(l.password, options.Password):
		return notAuthorized
	case l.session != "" && l.session != x.session.Name, service == sim.Snapshot && l.seq != 1:
		return sessionNotAvailable
	}
	return 0
}

// download returns what an accepted login is sent, and from which message. That is the
// nearest one on offer, which need not be the one asked for.
func (x *exchange) download(service sim.Service, l login) (source *sim.Session, first uint64) {
	if service == sim.Snapshot {
		if x.venue.DrawOldSnapshot() {
			return x.trailing.glimpse(x.session.Name), 1
		}
		return x.model.glimpse(x.session.Name), 1
	}
	if l.seq == 0 {
		l.seq = x.session.Next() - 1
	}
	return x.session, min(max(l.seq, x.venue.OldestReplayable(x.session)), x.session.Next())
}

func loginAccepted(session string, first uint64) []byte {
	return fmt.Appendf(nil, "%*s%*d", sessionNameSize, session, sequenceSize, first)
}
