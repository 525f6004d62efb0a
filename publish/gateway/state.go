package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twinfeed/twinfeed/publish/gateway/hub"
)

const (
	stateName        = "figures"
	defaultSaveEvery = time.Minute
)

// stateFolder keeps a hub's figures across a restart. Without a folder, it is nil and does nothing.
type stateFolder struct {
	folder *os.File // locked for as long as it is open
	path   string
	hub    *hub.Hub
	every  time.Duration
	log    *slog.Logger

	savedUpdates uint64
	failures     atomic.Uint64
}

// openState takes the folder, and hands the hub what it holds.
func openState(options *Options, h *hub.Hub) (*stateFolder, error) {
	if options.StateDir == "" {
		return nil, nil
	}
	s := &stateFolder{path: filepath.Join(options.StateDir, stateName), hub: h, every: cmp.Or(options.SaveEvery, defaultSaveEvery), log: options.Log}
	if err := s.take(options.StateDir); err != nil {
		s.close()
		return nil, fmt.Errorf("state folder %s: %w", options.StateDir, err)
	}
	kept, err := readState(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.close()
		return nil, err
	}
	h.Restore(kept)
	return s, nil
}

func (s *stateFolder) take(dir string) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if s.folder, err = os.Open(dir); err != nil {
		return err
	}
	// The kernel drops this lock when the process dies, however it dies.
	if err = unix.Flock(int(s.folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return errors.New("another gateway is using it; give each its own")
	} else if err != nil {
		return os.NewSyscallError("flock", err)
	}
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write there: %w", err)
	}
	return nil
}

func (s *stateFolder) close() {
	if s != nil && s.folder != nil {
		_ = s.folder.Close()
	}
}

// keep saves at intervals until the context ends.
func (s *stateFolder) keep(ctx context.Context) {
	for failing := false; s != nil; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.every):
		}
		err := s.save()
		if err != nil {
			s.log.Error("the last saved figures stand", "cause", err, "retry", s.every)
		} else if failing {
			s.log.Info("the figures are being saved again", "file", s.path)
		}
		failing = err != nil
	}
}

// finish saves what a hub that has stopped ended with, and frees the folder.
func (s *stateFolder) finish() error {
	if s == nil {
		return nil
	}
	defer s.close()
	return s.save()
}

func (s *stateFolder) save() error {
	figures := s.hub.Figures()
	if figures.Updates == s.savedUpdates {
		return nil
	}
	err := writeState(s.path, figures)
	if err == nil {
		err = s.folder.Sync() // or a power cut could undo the rename
	}
	if err != nil {
		s.failures.Add(1)
		return fmt.Errorf("cannot save %s: %w", s.path, err)
	}
	s.savedUpdates = figures.Updates
	return nil
}
