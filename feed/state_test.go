package feed

import "testing"

func TestWorstKeepsTheWorseStateAndAnyLag(t *testing.T) {
	lagging := Condition{State: Partial, Reason: ReasonJoinedLate, Lagging: true, SinceNs: 1}
	stale := Condition{State: Stale, Reason: ReasonGap, SinceNs: 2}
	want := Condition{State: Stale, Reason: ReasonGap, Lagging: true, SinceNs: 2}
	if a, b := lagging.Worst(stale), stale.Worst(lagging); a != want || b != want {
		t.Fatalf("got %+v and %+v", a, b)
	}
}

func TestAConditionSurvivesItsRecord(t *testing.T) {
	for _, c := range []Condition{{}, {State: Stale, Reason: ReasonSilence, Lagging: true, SinceNs: 9}} {
		if r := c.Record(5); r.Condition() != c || r.Kind != KindState || r.Instrument != 5 || r.Flags&FlagEnd == 0 {
			t.Errorf("%+v became %+v", c, r)
		}
	}
}
