package gateway_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/publish/gateway"
	"github.com/twinfeed/twinfeed/publish/gateway/hub"
)

const stateHeadBytes = len("twinfeed figures") + 4

// formatOne stands for the files that users have. It must never be made again.
func formatOne(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/figures-v1")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// callRingAsInFormatOne gives the ring the name that it has in that file.
func (k *keeper) callRingAsInFormatOne() {
	k.Chdir(k.TempDir())
	k.must(os.Symlink(k.path, "ring"))
	k.options.Rings = []string{"./ring"}
}

func TestAStateFileOfFormatOneOpens(t *testing.T) {
	k := newKeeper(openDesk(t))
	k.replaceSaved(formatOne(t))
	k.callRingAsInFormatOne()
	k.start()
	k.expect(k.view.ticker(), fmt.Sprintf("open=12 high=13 low=-1 last=13 volume=28 turnover=248 trades=3 to=%d", afterNoon(48*time.Hour+2*time.Minute)))
	k.expectAll(k.view.candles("1d"), "open=10 close=11 volume=3 incomplete=true", "volume=28 incomplete=true")
	k.expectAll(k.view.candles("1m"), "open=12 close=-1 volume=12 incomplete=", "volume=16 incomplete=true")
	k.catchUp(k.bust(49*time.Hour, 4))
	k.expectAll(k.view.get("/v1/trades?symbol=AAA").list("trades"), "id=1 price=10", "id=2 size=2", "id=3", "id=6 sweep=true")
	k.expect(k.view.ticker(), "low=12 volume=20")
	k.catchUp(k.bid(7, 0, 1))
	k.expect(k.view.get("/v1/ticker?symbol=7"), "volume=32")
}

func withChecksum(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(data), crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

func (k *keeper) expectRefusal(want string) {
	k.Helper()
	if _, err := gateway.Listen(k.options); err == nil || !strings.Contains(err.Error(), k.options.StateDir) || !strings.Contains(err.Error(), want) {
		k.Fatalf("got %v, want the path and %q", err, want)
	}
}

func TestAStateFileThatCannotBeReadIsNamedAndLeftAlone(t *testing.T) {
	k, good := newKeeper(&desk{T: t}), formatOne(t)
	refuse := func(data []byte, want string) {
		t.Helper()
		k.replaceSaved(data)
		if k.expectRefusal(want); !bytes.Equal(k.saved(), data) {
			t.Fatal("the file was changed")
		}
	}
	summed := good[:len(good)-crc32.Size]
	for i := range good {
		refuse(good[:i], "damaged")
		flipped := slices.Clone(good)
		if flipped[i] ^= 1 << (i % 8); i < stateHeadBytes-4 {
			refuse(flipped, "not a gateway's state")
		} else {
			refuse(flipped, "checksum")
		}
		if i >= stateHeadBytes && i < len(summed) {
			refuse(withChecksum(summed[:i]), "damaged")
		}
	}
	refuse(withChecksum(append(slices.Clone(summed), 0)), "damaged")
	newer := slices.Clone(summed)
	newer[stateHeadBytes-4] = 2
	refuse(withChecksum(newer), "format 2 and needs a newer twinfeed")
}

func TestAStateFolderIsPrivateAndHasOneGateway(t *testing.T) {
	k := startKeeper(t)
	k.expectRefusal("another gateway is using it")
	k.must(os.WriteFile(k.file+".new", []byte("left by a kill"), 0o644))
	k.shutDown()
	for path, want := range map[string]fs.FileMode{k.options.StateDir: 0o700, k.file: 0o600} {
		info, err := os.Stat(path)
		if k.must(err); info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
	if files, _ := os.ReadDir(k.options.StateDir); len(files) != 1 {
		t.Errorf("the folder has %v", files)
	}

	refused := k.options
	refused.Listen = "127.0.0.1:no-port"
	if _, err := gateway.Listen(refused); err == nil {
		t.Fatal("it listens on no port")
	}
	k.start() // so that one has let go of the folder
}

func TestAFailedSaveIsLoggedAndTriedAgain(t *testing.T) {
	k := startKeeper(t)
	k.catchUp(k.trade(0, 1, 10, 1))
	k.shutDown()
	before := k.saved()
	k.must(os.MkdirAll(filepath.Join(k.file+".new", "in the way"), 0o700))
	k.options.SaveEvery, k.options.MetricsListen = time.Millisecond, "0"
	k.start()
	k.catchUp(k.trade(0, 2, 10, 2))
	k.eventually("the error", func() bool { return k.log.has("cannot save " + k.file) })
	if !bytes.Equal(k.saved(), before) {
		t.Fatal("the last save was changed")
	}
	if _, page := k.metrics.fetch("/metrics", nil); !regexp.MustCompile(`\ntwinfeed_gateway_state_save_failures_total [1-9]`).Match(page) {
		t.Error("no failure is counted")
	}
	k.must(os.Rename(k.file+".new", k.file+".away"))
	k.eventually("the next save", func() bool { return k.log.has("being saved again") && !bytes.Equal(k.saved(), before) })
}

// With -race, this also shows that a save shares nothing that changes.
func TestASaveAmidTradingIsOfOneMoment(t *testing.T) {
	r := newRestarts(t, 1, true)
	r.shutDown()
	r.options.SaveEvery = time.Microsecond
	for range 5 {
		r.start()
		before := r.saved()
		r.play(r.tape()...)
		r.eventually("a save", func() bool {
			if r.published < deskRingRecords/2 {
				r.play(r.tape()...)
			}
			return !bytes.Equal(r.saved(), before)
		})
		amid := r.saved()
		r.shutDown()
		r.replaceSaved(amid)
	}
	r.endEvents()
	r.start()
	for _, symbol := range keptSymbols {
		r.expectSame(symbol)
	}
}

func FuzzReadKept(f *testing.F) {
	file := formatOne(f)
	f.Add(file[stateHeadBytes : len(file)-crc32.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		kept, err := hub.ReadKept(bufio.NewReader(bytes.NewReader(data)))
		if err != nil {
			return
		}
		h := hub.New(hub.Options{})
		h.Restore(kept)
		ended, end := context.WithCancel(t.Context())
		end()
		var again bytes.Buffer
		if err := errors.Join(h.Run(ended), h.Figures().Write(&again)); err != nil {
			t.Fatal(err)
		}
		if _, err := hub.ReadKept(bufio.NewReader(&again)); err != nil {
			t.Fatalf("what was accepted cannot be saved again: %v", err)
		}
	})
}
