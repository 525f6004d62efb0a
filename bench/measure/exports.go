package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
)

type exportFlags struct {
	Capture string `type:"existingfile" help:"A capture to time the exports on, besides the day file."`
}

// exports times replay with each table in each format.
func (b *bench) exports(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "twinfeed-exports-") // depth is too large for shared memory
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	for _, input := range []string{b.Day, b.Exports.Capture} {
		if input == "" {
			continue
		}
		fmt.Printf("  %-32s %10s %10s %10s %10s %10s\n", filepath.Base(input), "rows", "seconds", "M rows/s", "MB", "peak MB")
		alone, peakBytes, err := b.timeReplay(ctx, "", input)
		if err != nil {
			return err
		}
		fmt.Printf("  %-32s %10s %10.2f %10s %10s %10.0f\n", "no export", "", alone, "", "", peakBytes/1e6)
		for _, table := range []string{"books", "trades", "candles", "quotes", "depth"} {
			if err := b.timeTable(ctx, input, table, folder); err != nil {
				return fmt.Errorf("%s: %w", table, err)
			}
		}
	}
	return nil
}

func (b *bench) timeTable(ctx context.Context, input, table, folder string) error {
	var rows int64
	for _, extension := range []string{".parquet", ".csv", ".jsonl"} { // the first tells the rows of all
		path := filepath.Join(folder, table+extension)
		seconds, peakBytes, err := b.timeReplay(ctx, path, input, "--"+table, path)
		if err != nil {
			return err
		}
		info, err := os.Stat(path)
		if err == nil && extension == ".parquet" {
			rows, err = parquetRows(path, info.Size())
		}
		if err != nil {
			return err
		}
		fmt.Printf("  %-32s %10d %10.2f %10.2f %10.1f %10.0f\n",
			table+extension, rows, seconds, float64(rows)/seconds/1e6, float64(info.Size())/1e6, peakBytes/1e6)
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// timeReplay returns medians, and leaves the last round's output.
func (b *bench) timeReplay(ctx context.Context, output string, args ...string) (seconds, peakBytes float64, err error) {
	var times, peaks series
	for range b.Rounds {
		_ = os.Remove(output) // or freeing it would be timed
		command := exec.CommandContext(ctx, b.Twinfeed, append([]string{"replay"}, args...)...)
		started := time.Now()
		if err := command.Start(); err != nil {
			return 0, 0, err
		}
		peak, err := awaitPeakBytes(command)
		if err != nil {
			return 0, 0, fmt.Errorf("%v: %w", command.Args, err)
		}
		times.add(time.Since(started).Seconds())
		peaks.add(peak)
	}
	return times.median(), peaks.median(), nil
}

// awaitPeakBytes watches a child's high-water mark until it ends. The figure
// that wait returns would include the benchmark's own, which a child inherits.
func awaitPeakBytes(command *exec.Cmd) (peak float64, err error) {
	mark, path := regexp.MustCompile(`VmHWM:\s*(\d+) kB`), fmt.Sprintf("/proc/%d/status", command.Process.Pid)
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case err := <-ended:
			return peak, err
		case <-time.After(2 * time.Millisecond):
			status, _ := os.ReadFile(path) // it goes with the child
			if found := mark.FindSubmatch(status); found != nil {
				kibibytes, _ := strconv.ParseFloat(string(found[1]), 64)
				peak = max(peak, kibibytes*1024)
			}
		}
	}
}

func parquetRows(path string, size int64) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	table, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true))
	if err != nil {
		return 0, err
	}
	return table.NumRows(), nil
}
