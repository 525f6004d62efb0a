package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"sort"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/ring"
)

const (
	rateSpan  = 10 * time.Second
	ratePort  = 26470
	sendBatch = 16 // packets in one write

	// A backlog is not growing if it falls below this in the last second.
	clearedBacklog = time.Millisecond
)

// liveRates are the millions of messages a second that a round bisects.
var liveRates = []float64{3, 5, 6, 7, 9, 12, 14}

// liveRate finds the highest rate that twinfeed run takes on both lines without loss.
func (b *bench) liveRate(ctx context.Context) error {
	day, region, err := lengthen(b.feed, uint64(slices.Max(liveRates)*1e6*rateSpan.Seconds()))
	if err != nil {
		return err
	}
	defer region.Close()
	debug.FreeOSMemory()
	var highest series
	for range b.Rounds {
		held := 0.0
		sort.Search(len(liveRates), func(i int) bool {
			if err != nil {
				return true
			}
			var failure string
			if failure, err = b.tryRate(ctx, day.all, liveRates[i]*1e6); failure != "" {
				fmt.Printf("  %2g M messages/s: %s\n", liveRates[i], failure)
			} else if err == nil {
				fmt.Printf("  %2g M messages/s: held\n", liveRates[i])
				held = liveRates[i]
			}
			return failure != ""
		})
		if err != nil {
			return err
		}
		highest.add(held)
	}
	targets{atLeast(7), atLeast(12)}.print(fmt.Sprint("highest rate held on both lines for ", rateSpan), highest.median(), "M/s")
	return nil
}

// tryRate returns why a fresh handler did not hold a rate, or nothing if it did.
func (b *bench) tryRate(ctx context.Context, packets [][]byte, perSecond float64) (failure string, err error) {
	ours, theirs, err := twoCPUs()
	if err != nil {
		return "", err
	}
	c := &contender{wire: loopback, port: ratePort}
	defer os.RemoveAll(b.ringOn(c.port))
	defer c.stop()
	if err := b.start(ctx, c, theirs); err != nil {
		return "", err
	}
	count := sort.Search(len(packets), func(i int) bool { return float64(firstOf(packets[i])) > perSecond*rateSpan.Seconds() })
	err = onCPU(ours, func() (err error) {
		failure, err = holdRate(c.lines, c.ring, packets[:count], perSecond)
		return err
	})
	if counters := c.ring.Counters(0); err == nil && failure == "" && counters.Inconsistent+counters.Doubtful > 0 {
		err = fmt.Errorf("%d messages did not fit the books, and %d books are in doubt", counters.Inconsistent, counters.Doubtful)
	}
	return failure, err
}

func holdRate(lines sender, handler *ring.Reader, packets [][]byte, perSecond float64) (failure string, err error) {
	if err := lines.segment(); err != nil {
		return "", err
	}
	started, total, leastBacklog := time.Now(), lastOf(packets[len(packets)-1]), math.Inf(1)
	for sent, checked := 0, time.Duration(0); sent < len(packets); {
		now, due := time.Since(started), sent
		for due < min(len(packets), sent+sendBatch) && float64(firstOf(packets[due])) <= now.Seconds()*perSecond {
			due++
		}
		if due-sent < min(sendBatch, len(packets)-sent) {
			continue
		}
		if err := lines.sendBoth(packets[sent][:(due-sent-1)*maxPayloadBytes+len(packets[due-1])]); err != nil {
			return "", err
		}
		if sent = due; now-checked < 10*time.Millisecond {
			continue
		}
		counters := handler.Counters(0)
		if checked, failure = now, lossIn(&counters); failure != "" {
			return fmt.Sprintf("%s after %.1f s; the handler's longest stall was %v", failure, now.Seconds(), time.Duration(handler.ShardCounters().MaxStallNs)), nil
		}
		if now > rateSpan-time.Second {
			leastBacklog = min(leastBacklog, (float64(lastOf(packets[sent-1]))-float64(counters.Messages))/perSecond)
		}
	}
	elapsed := time.Since(started)
	time.Sleep(300 * time.Millisecond) // for the last packets and the drop counts
	switch counters := handler.Counters(0); {
	case lossIn(&counters) != "":
		return lossIn(&counters), nil
	case counters.Messages != total:
		return fmt.Sprintf("only %d of %d messages were applied", counters.Messages, total), nil
	case elapsed > rateSpan+rateSpan/100:
		return fmt.Sprintf("THE SENDER IS THE LIMIT: it reached %.1f M/s, and nothing was lost", float64(total)/elapsed.Seconds()/1e6), nil
	case leastBacklog > clearedBacklog.Seconds():
		return fmt.Sprintf("the backlog stayed above %.1f ms in the last second", leastBacklog*1e3), nil
	}
	return "", nil
}

func lossIn(c *feed.Counters) string {
	if drops := c.Lines[0].SocketDrops + c.Lines[1].SocketDrops; drops+c.Gaps > 0 {
		return fmt.Sprintf("%d socket drops and %d gaps", drops, c.Gaps)
	}
	return ""
}
