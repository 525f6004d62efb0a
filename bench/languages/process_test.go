package languages

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/feed"
)

const patience = time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(reached func() bool) bool {
	for deadline := time.Now().Add(patience); !reached(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

type transcript struct {
	mutex sync.Mutex
	text  []byte
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.text = append(l.text, p...)
	return len(p), nil
}

// linesFrom returns the whole lines from an offset on.
func (l *transcript) linesFrom(offset int) string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return string(l.text[offset : bytes.LastIndexByte(l.text, '\n')+1])
}

func (l *transcript) String() string { return l.linesFrom(0) }

// process is a program that ends with its test.
type process struct {
	t           *testing.T
	command     *exec.Cmd
	output, log transcript
	ended       chan struct{}

	parsed  int
	printed []feed.Record
}

func start(t *testing.T, command *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, command: command, ended: make(chan struct{})}
	if command.Stderr = &p.log; command.Stdout == nil {
		command.Stdout = &p.output
	}
	check(t, command.Start())
	go func() {
		_ = command.Wait()
		close(p.ended)
	}()
	t.Cleanup(p.kill)
	return p
}

func (p *process) String() string { return strings.Join(p.command.Args, " ") }

func (p *process) kill() {
	_ = p.command.Process.Kill()
	<-p.ended
}

func (p *process) signal(signal syscall.Signal) { check(p.t, p.command.Process.Signal(signal)) }

// freeze returns once the process has stopped.
func (p *process) freeze() {
	p.signal(syscall.SIGSTOP)
	p.await("a stop", func() bool {
		var info unix.Siginfo
		return unix.Waitid(unix.P_PID, p.command.Process.Pid, &info, unix.WSTOPPED|unix.WNOHANG, nil) == nil && info.Signo != 0
	})
}

func (p *process) awaitMapping(path string) {
	p.t.Helper()
	p.await("a mapping of the ring", func() bool {
		maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.command.Process.Pid))
		return bytes.Contains(maps, []byte(path))
	})
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) await(what string, reached func() bool) {
	p.t.Helper()
	if seen := false; !eventually(func() bool { ended := p.hasEnded(); seen = reached(); return seen || ended }) || !seen {
		output := p.output.String()
		p.t.Fatalf("%v never showed %s\n%s\n%s", p, what, output[max(0, len(output)-1000):], &p.log)
	}
}

func (p *process) expectExit(status int) {
	p.t.Helper()
	if p.await("its end", p.hasEnded); p.command.ProcessState.ExitCode() != status {
		p.t.Fatalf("%v ended with %v\n%s", p, p.command.ProcessState, &p.log)
	}
}

// records returns what a printer has printed so far.
func (p *process) records() []feed.Record {
	lines := p.output.linesFrom(p.parsed)
	p.parsed += len(lines)
	for line := range strings.Lines(lines) {
		p.printed = append(p.printed, parse(p.t, line))
	}
	return p.printed
}

func parse(t *testing.T, line string) feed.Record {
	var f []uint64
	for text := range strings.FieldsSeq(line) {
		magnitude, err := strconv.ParseUint(strings.TrimPrefix(text, "-"), 10, 64)
		if check(t, err); text[0] == '-' {
			magnitude = -magnitude
		}
		f = append(f, magnitude)
	}
	if len(f) != 12 {
		t.Fatalf("%q is not a record", line)
	}
	return feed.Record{
		Kind: feed.Kind(f[0]), Flags: feed.Flags(f[1]), Side: feed.Side(f[2]), Code: uint8(f[3]), Instrument: feed.Instrument(f[4]),
		Seq: f[5], VenueSeq: f[6], VenueNs: int64(f[7]), ReceivedNs: int64(f[8]), Price: feed.Price(f[9]), Size: int64(f[10]), Aux: f[11],
	}
}
