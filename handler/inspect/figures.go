package inspect

import (
	"fmt"
	"time"
)

type integer interface{ int | int64 | uint64 }

// grouped writes a count with commas between its thousands.
func grouped[T integer](n T) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func counted[T integer](n T, noun string) string {
	return grouped(n) + " " + noun + either(n == 1, "", "s")
}

// brief rounds to three digits, or to the second.
func brief(d time.Duration) time.Duration {
	step := time.Nanosecond
	for d/step >= 1000 && step < time.Second {
		step *= 10
	}
	return d.Round(step)
}

func (s Span) describe() string {
	return fmt.Sprintf("%v from %s", brief(time.Duration(s.LastNs-s.FirstNs)), time.Unix(0, s.FirstNs).UTC().Format("2006-01-02 15:04:05.000 MST"))
}
