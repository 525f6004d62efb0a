package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/ring"
)

const writerVariable = "TWINFEED_TEST_WRITER"

// writeUntilKilled is the child's part. It also ends if its parent does.
func writeUntilKilled(t *testing.T, path string) {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	_, sources := start(t, path, shardOf("x"))
	s := sources[0]
	s.packet(s.symbol(0, "AAA"), s.bid(0, 10, 1))
	fmt.Println("ready")
	for size := int64(1); ; size++ {
		s.packet(s.bid(0, 10, size))
		time.Sleep(time.Millisecond)
	}
}

func await(t *testing.T, c *Client, wanted func(*Update) bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		u, err := c.Next(ctx)
		if err != nil {
			t.Fatal(err)
		}
		if wanted(u) {
			return
		}
	}
}

func TestKilledWriterIsReportedAndItsSuccessorFollowed(t *testing.T) {
	if path := os.Getenv(writerVariable); path != "" {
		writeUntilKilled(t, path)
	}
	path := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), writerVariable+"="+path)
	_, inErr := child.StdinPipe()
	output, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the writer said %q, %v", line, err)
	}
	if _, err := ring.Create(path, "", []ring.Options{shardOf("x")}); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Fatalf("a second writer got %v", err)
	}
	c := attach(t, path)
	await(t, c, func(u *Update) bool { return u.Kind == feed.KindLevel })
	b, epoch := bookOf(t, c, "AAA"), c.Epoch()

	if err := child.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = child.Wait()
	await(t, c, func(u *Update) bool { return u.Kind == feed.KindState && u.Condition().Reason == feed.ReasonWriterGone })
	if b.Live() {
		t.Fatal("the book is live without a writer")
	}

	larger := shardOf("x")
	larger.Records *= 4
	_, sources := start(t, path, larger)
	s := sources[0]
	s.packet(s.symbol(4, "AAA"), s.bid(4, 77, 1))
	await(t, c, func(u *Update) bool { return u.Kind == feed.KindHole && c.Epoch() != epoch })
	expect(t, b, feed.Live, 77)
}

func TestDeadWriterIsNoticedBehindABacklog(t *testing.T) {
	path := t.TempDir()
	folder, sources := start(t, path, shardOf("x"))
	s := sources[0]
	s.packet(s.symbol(0, "AAA"), s.bid(0, 10, 1))
	c := attach(t, path)
	for range 100 {
		s.packet(s.bid(0, 10, 2))
	}
	folder.Close()
	c.healthDue.Store(true)
	c.Poll()
	expect(t, bookOf(t, c, "AAA"), feed.Stale, 10)

	late := attach(t, path)
	for _, u := range drain(t, late) {
		if u.Kind == feed.KindState && u.Condition() != bookOf(t, c, "AAA").Condition() {
			t.Fatalf("a late reader was told %+v", u.Condition())
		}
	}
}

func TestHungShardIsStaleUntilItWakes(t *testing.T) {
	path := t.TempDir()
	_, sources := start(t, path, shardOf("x"), shardOf("y"))
	c := attach(t, path)
	for _, s := range sources {
		s.packet(s.symbol(0, "AAA"))
	}
	sources[1].writer.Beat(1)
	drain(t, c)
	expect(t, bookOf(t, c, "AAA@x"), feed.Live)
	expect(t, bookOf(t, c, "AAA@y"), feed.Stale)
	sources[1].packet()
	drain(t, c)
	expect(t, bookOf(t, c, "AAA@y"), feed.Live)
}

func TestUnlinkedRingIsKeptUntilAnyOfItsShardsFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ring")
	_, old := start(t, path, shardOf("x"), shardOf("y"))
	c := attach(t, path)
	epoch := c.Epoch()
	if err := os.RemoveAll(path); err != nil {
		t.Fatal(err)
	}
	start(t, path, shardOf("x"))
	if drain(t, c); c.Epoch() != epoch {
		t.Fatal("left a running writer")
	}
	old[1].writer.Beat(1)
	if updates := drain(t, c); c.Epoch() == epoch || count(updates, feed.KindHole) != 1 {
		t.Fatalf("stayed with a hung writer after %+v", updates)
	}
}

func TestUnreadableSuccessorIsAnErrorUntilItIsReplaced(t *testing.T) {
	path := t.TempDir()
	folder, _ := start(t, path, shardOf("x"))
	c, file := attach(t, path), filepath.Join(path, "shard-0.ring")
	folder.Close()
	if err := errors.Join(os.Remove(file), os.WriteFile(file, []byte("text"), 0o600)); err != nil {
		t.Fatal(err)
	}
	drain(t, c)
	if _, err := c.Next(t.Context()); err == nil {
		t.Fatal("no error")
	}
	start(t, path, shardOf("x"))
	if updates := drain(t, c); c.Err() != nil || count(updates, feed.KindReload) != 1 {
		t.Fatalf("got %v after %+v", c.Err(), updates)
	}
}

func TestAwaitGivesUpWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Await(ctx, t.TempDir(), Options{}); !errors.Is(err, ring.ErrNoRing) || !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
