package feed

// Greeter is a [Dialogue] whose login can be tried without a hole to repair.
// Farewell ends the conversation.
type Greeter interface {
	// Greeting returns a login that asks for as little as the protocol allows.
	Greeting() []byte
	// Welcomed is given all that the server has sent, and reports whether that accepts the login.
	Welcomed(data []byte) (bool, error)
}
