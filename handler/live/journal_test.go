package live

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/handler/shard"
)

func TestAFloodIsCutShortAndHidesNoMismatch(t *testing.T) {
	var text bytes.Buffer
	j := newJournal(slog.New(slog.NewTextHandler(&text, nil)))
	for i := range journalEvents - 1 {
		j.report(shard.Event{Kind: shard.EventKind(i % int(shard.AuditMismatch)), Channel: "c", Err: errors.New("two\nlines")})
	}
	j.report(shard.Event{Kind: shard.AuditMismatch, Channel: "c"})
	j.report(shard.Event{Kind: shard.QueueFailed}) // finds the queue full
	j.flush()
	lines := strings.Split(strings.TrimSpace(text.String()), "\n")
	if len(lines) != linesPerSecond-mismatchLines+2 || !strings.Contains(lines[len(lines)-2], "differs") || !strings.HasSuffix(lines[len(lines)-1], "omitted=984") {
		t.Errorf("%d lines:\n%s", len(lines), &text)
	}
}
