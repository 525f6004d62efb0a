package wide

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// Check judges a replay of the input by its JSON summary and its books CSV, and returns
// how many messages it applied. The books must be the simulator's; with many channels,
// whose symbols are named otherwise, they must have as many levels.
func (in *Input) Check(summaryJSON, books []byte) (messages uint64, err error) {
	var summary struct {
		Messages uint64
		Channels []struct {
			Name, State                           string
			Orders, Inconsistent, Malformed, Lost int
			Doubtful                              int `json:"doubtful_books"`
		}
	}
	if err := json.Unmarshal(summaryJSON, &summary); err != nil {
		return 0, fmt.Errorf("the summary: %w", err)
	}
	orders := 0
	for _, c := range summary.Channels {
		if orders += c.Orders; c.State != "live" || c.Inconsistent+c.Malformed+c.Lost+c.Doubtful > 0 {
			return 0, fmt.Errorf("a channel did not end well: %+v", c)
		}
	}
	switch levels, simulated := liveLevels(books), liveLevels(in.books.Bytes()); {
	case len(summary.Channels) != in.channels:
		return 0, fmt.Errorf("%d channels were found, not %d", len(summary.Channels), in.channels)
	case levels != simulated:
		return 0, fmt.Errorf("the books have %d live levels, and the simulator's %d", levels, simulated)
	case in.channels == 1 && !bytes.Equal(books, in.books.Bytes()):
		return 0, errors.New("the books differ from the simulator's")
	case orders < in.leastOrders || levels < in.leastLevels:
		return 0, fmt.Errorf("the case is too small, with %d orders and %d levels", orders, levels)
	}
	return summary.Messages, nil
}

func liveLevels(books []byte) int {
	return bytes.Count(books, []byte(",live,bid,")) + bytes.Count(books, []byte(",live,ask,"))
}
