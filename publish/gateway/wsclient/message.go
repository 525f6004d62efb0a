package wsclient

// Op is the kind of a message.
type Op string

// The kinds of message.
const (
	OpData         Op = ""
	OpSubscribed   Op = "subscribed"   // the channel has begun, or goes on with nothing missed
	OpReset        Op = "reset"        // the channel goes on, but events may have been missed
	OpError        Op = "error"        // Err is an *Error, or wraps ErrBook
	OpHeartbeat    Op = "heartbeat"    // Upstream is set
	OpDisconnected Op = "disconnected" // Err says why; every book is stale
)

// Message is what Next returns. docs/protocol.md defines the fields.
type Message struct {
	Op      Op
	Channel string
	Epoch   string
	Seq     uint64 `json:",string"`
	TimeNs  int64  `json:"time,string"`

	State, Reason string
	Lagging       bool
	Upstream      string

	Trades []Trade `json:"-"`
	Breaks []Trade // only ID and TimeNs are set
	Hole   *struct{ Reason string }

	Book *Book  `json:"-"` // after this message, if the channel has one
	Err  error  `json:"-"`
	Raw  []byte `json:"-"` // the JSON, for tickers, candles and whatever else has no field here
}

// Trade is one print.
type Trade struct {
	ID           uint64 `json:",string"`
	TimeNs       int64  `json:"time,string"`
	Price, Size  string // exact decimals; Price is empty if it is not known
	Side         string
	Auction      string
	Hidden       bool
	OddLot       bool `json:"odd_lot"`
	OutsideHours bool `json:"outside_hours"`
	Sweep        bool
	Exempt       bool
}

// Error is the gateway's refusal of a channel.
type Error struct{ Code, Message string }

func (e *Error) Error() string { return e.Code + ": " + e.Message }
