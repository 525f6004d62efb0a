package hub

// The codes of errors that a client can act on.
const (
	CodeBadRequest      = "bad_request"
	CodeUnknownChannel  = "unknown_channel"
	CodeUnknownSymbol   = "unknown_symbol"
	CodeAmbiguousSymbol = "ambiguous_symbol"
	CodeTooMany         = "too_many_subscriptions"
	CodeRateLimited     = "rate_limited"
	CodeSyncing         = "syncing"
)

// Error is a refusal, as a client is told of it.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }
