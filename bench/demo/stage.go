package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"
)

var errEnded = errors.New("ended early")

// stage runs this program's other commands for as long as its context lasts.
type stage struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	folder  string
	running sync.WaitGroup
}

func newStage(ctx context.Context, folder string) *stage {
	ctx, fail := context.WithCancelCause(ctx)
	return &stage{ctx: ctx, fail: fail, folder: folder}
}

func (s *stage) logPath(command string) string { return filepath.Join(s.folder, command+".log") }

func (s *stage) start(args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.Create(s.logPath(args[0]))
	if err != nil {
		return err
	}
	command := exec.CommandContext(s.ctx, self, args...)
	command.Stderr, command.WaitDelay = log, 5*time.Second
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	// In a group of its own, so that Ctrl-C reaches it only through us.
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	s.running.Go(func() {
		runtime.LockOSThread() // Pdeathsig follows the thread that started the child
		defer log.Close()
		outcome := "exit status 0"
		if err := command.Run(); err != nil {
			outcome = err.Error()
		}
		said, _ := os.ReadFile(log.Name())
		const lastBytes = 1000
		s.fail(fmt.Errorf("twinfeed %s %w (%v):\n%s", args[0], errEnded, outcome, said[max(len(said)-lastBytes, 0):]))
	})
	return nil
}

// close stops the commands and waits for them.
func (s *stage) close() {
	s.fail(nil)
	s.running.Wait()
}
