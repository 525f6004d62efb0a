package recovery

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestIdleTimeBuysNoMoreThanOneBurst(t *testing.T) {
	b := newBudget(12, 0)
	for _, nowNs := range []int64{1, int64(time.Hour)} {
		requests := 0
		for ; b.allows(nowNs) && requests < 100; requests++ {
			b.spend(nowNs)
		}
		dueNs := nowNs + int64(5*time.Second)
		if requests != 3 || b.allows(dueNs-1) || !b.allows(dueNs) {
			t.Errorf("%d requests at once, leaving %+v", requests, b)
		}
	}
}

func TestBackoffIsCappedAndSuccessClearsIt(t *testing.T) {
	b, random := newBudget(60, 0), rand.New(rand.NewPCG(1, 2))
	for range 100 {
		b.fail(0, random)
	}
	if b.allows(int64(maxBackoff/2)-1) || !b.allows(int64(maxBackoff)) {
		t.Errorf("the wait after many failures is %v", time.Duration(b.retryNs))
	}
	b.succeed()
	if b.fail(0, random); !b.allows(int64(firstBackoff)) {
		t.Errorf("the first wait after a success is %v", time.Duration(b.retryNs))
	}
}

func TestADailyQuotaHoldsOverAnyDay(t *testing.T) {
	b, spent := newBudget(12, 1000), 0
	for now := time.Second; now <= 24*time.Hour; now += time.Second {
		if b.allows(int64(now)) {
			b.spend(int64(now))
			spent++
		}
	}
	if spent > 1000 || spent < 990 {
		t.Errorf("%d requests in a day", spent)
	}
}

func TestAnAuditNeverTakesTheLastRequest(t *testing.T) {
	for quota, spares := range map[[2]int]bool{{1, 0}: false, {2, 0}: true, {12, 2}: false, {12, 3}: true, {12, 1000}: true} {
		b := newBudget(quota[0], quota[1])
		if b.spares(1) != spares {
			t.Errorf("%v spares one: %t", quota, !spares)
		}
		if b.spend(1); b.spares(1) || b.allows(1) != spares {
			t.Errorf("%v leaves %+v", quota, b)
		}
	}
}
