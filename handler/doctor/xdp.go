package doctor

import (
	"errors"

	"github.com/twinfeed/twinfeed/feed/xdp"
	"github.com/twinfeed/twinfeed/handler/live"
)

// checkXDP attaches nothing, so it cannot say which mode the driver will give.
func (e *exam) checkXDP() {
	for _, port := range live.Ports(e.config.Channels) {
		lockedBytes, err := xdp.Check(port.Sockets)
		e.frameBytes += lockedBytes
		switch t := e.about("xdp", port.Interface); {
		case errors.Is(err, xdp.ErrTaken) && e.mayBeRunning:
			t.skip("it has an XDP program, which may be the running handler's", "see the mode in the handler's log")
		case err != nil:
			t.fail(err.Error(), `run this check with the handler's privileges; docs/xdp.md says what a host needs, and receive = "recvmmsg" needs none of it`)
		default:
			t.pass("the program loads, and " + size(lockedBytes) + " of frames may be locked; the driver is asked only when the handler starts")
		}
	}
}
