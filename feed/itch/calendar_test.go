package itch

import (
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
)

func TestTimesCountFromNewYorksMidnight(t *testing.T) {
	r := newReader(true)
	for received, midnight := range map[string]string{
		"2023-08-22T13:30:00Z": "2023-08-22T04:00:00Z",
		"2019-12-31T01:00:00Z": "2019-12-30T05:00:00Z", // still the 30th in New York
		"2023-03-12T12:00:00Z": "2023-03-12T05:00:00Z", // clocks go forward after midnight
		"2023-03-13T04:30:00Z": "2023-03-13T04:00:00Z",
		"2023-11-05T12:00:00Z": "2023-11-05T04:00:00Z", // and back
		"2023-11-06T04:30:00Z": "2023-11-05T04:00:00Z",
		"2023-11-06T05:00:00Z": "2023-11-06T05:00:00Z",
	} {
		want := parseTime(t, midnight)
		for date, receivedNs := range map[time.Time]int64{{}: parseTime(t, received).UnixNano(), want.Truncate(24 * time.Hour): 1} {
			r.Decoder = Venue{}.NewDecoder(feed.Settings{Date: date})
			r.BeginSession(0)
			r.BeginSession(receivedNs)
			if got := time.Unix(0, r.records(t, examples[0].message)[0].VenueNs-sinceNs); !got.Equal(want) {
				t.Errorf("received %s, date %v: midnight at %v", received, date, got.UTC())
			}
		}
	}
}

func parseTime(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}
