package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twinfeed/twinfeed/handler/record"
)

// Record says where and how the handler keeps its inputs.
type Record struct {
	Folder      string   `toml:"folder"`
	Compression string   `toml:"compression"`
	RotateMiB   int      `toml:"rotate_mib"`
	RotateAfter Duration `toml:"rotate_after"`
	QueueMiB    int      `toml:"queue_mib"`
}

// check also makes the folder relative to the configuration's.
func (r *Record) check(folder string, channels []Channel) error {
	switch {
	case r == nil:
		return nil
	case r.Folder == "":
		return errors.New(`record needs a folder, as in record = { folder = "/var/lib/twinfeed" }`)
	case r.Compression != "" && !slices.Contains(record.Compressions, r.Compression):
		return fmt.Errorf("record.compression is %q, and must be one of %s", r.Compression, strings.Join(record.Compressions, ", "))
	case r.RotateAfter.Duration != 0 && r.RotateAfter.Duration < time.Second:
		return errors.New(`record.rotate_after must be at least "1s"`)
	case slices.ContainsFunc(channels, func(c Channel) bool { return c.URL != "" }):
		return errors.New("record keeps multicast lines and cannot keep a queue, whose messages are not packets")
	}
	if !filepath.IsAbs(r.Folder) {
		r.Folder = filepath.Join(folder, r.Folder)
	}
	return cmp.Or(within("record.rotate_mib", r.RotateMiB, 1, 1<<20), within("record.queue_mib", r.QueueMiB, 1, 1<<16))
}

// Options returns what is the same for every shard's recording.
func (r *Record) Options() record.Options {
	return record.Options{
		Folder: r.Folder, Compression: r.Compression, QueueBytes: r.QueueMiB << 20,
		RotateBytes: int64(r.RotateMiB) << 20, RotateAfter: r.RotateAfter.Duration,
	}
}
