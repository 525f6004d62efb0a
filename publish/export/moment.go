package export

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/market"
)

// Moment is a time as a user gave it. The zero value is none.
type Moment struct {
	text      string
	unixNs    int64
	timeOfDay time.Time // on no date; if unixNs is 0
}

// UnmarshalText takes RFC 3339, Unix nanoseconds or a time of day.
func (m *Moment) UnmarshalText(typed []byte) (err error) {
	const fewestNs = 1e17 // in 1973; seconds, milliseconds, microseconds and YYYYMMDDhhmmss all stay below it
	*m = Moment{text: string(typed)}
	if m.unixNs, err = strconv.ParseInt(m.text, 10, 64); err == nil {
		if m.unixNs < fewestNs {
			return fmt.Errorf("%s is too small for Unix nanoseconds, and its unit is not clear; write 09:30:00 or 2026-01-05T14:30:00Z", m.text)
		}
		return nil
	}
	m.unixNs = 0
	if t, err := time.Parse(time.RFC3339, m.text); err == nil {
		if m.unixNs = t.UnixNano(); m.unixNs <= 0 || !t.Equal(time.Unix(0, m.unixNs)) {
			return fmt.Errorf("%s is not between 1970 and 2262", m.text)
		}
		return nil
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if m.timeOfDay, err = time.Parse(layout, m.text); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%q is neither a time of day (09:30:00), RFC 3339 with its zone (2026-01-05T09:30:00-05:00) nor Unix nanoseconds", m.text)
}

func (m Moment) String() string { return m.text }

// Given reports whether there is a time.
func (m Moment) Given() bool { return m.text != "" }

// IsTimeOfDay reports whether the time needs a feed to give it a date and a zone.
func (m Moment) IsTimeOfDay() bool { return m.Given() && m.unixNs == 0 }

// On returns the time in a venue's zone. A time of day falls in the trading day that holds dayNs.
func (m Moment) On(rules feed.Rules, dayNs int64) (time.Time, error) {
	zone, err := time.LoadLocation(rules.Zone)
	if err != nil {
		return time.Time{}, err
	}
	if !m.IsTimeOfDay() {
		return time.Unix(0, m.unixNs).In(zone), nil
	}
	// Zones differ by quarters of an hour, so trying each finds a time that the clocks skip or repeat.
	const step = 15 * time.Minute
	hour, minute, second := m.timeOfDay.Clock()
	past := (time.Duration(minute)*time.Minute + time.Duration(second)*time.Second + time.Duration(m.timeOfDay.Nanosecond())) % step
	var found []time.Time
	startNs, endNs := market.NewClock(rules).Bounds(market.Day, dayNs)
	for t := time.Unix(0, startNs).Add(past).In(zone); t.UnixNano() < endNs; t = t.Add(step) {
		if t.Hour() == hour && t.Minute() == minute {
			found = append(found, t)
		}
	}
	if len(found) != 1 {
		return time.Time{}, fmt.Errorf("%s comes %d times that day in %v, where the clocks change; give it in RFC 3339", m, len(found), zone)
	}
	return found[0], nil
}

var errEmptyWindow = errors.New("--from must be before --to")

// CheckWindow finds what it can of a wrong order before the feed's day is known.
func CheckWindow(from, to Moment) error {
	if to.unixNs != 0 && from.unixNs >= to.unixNs {
		return errEmptyWindow
	}
	return nil
}
