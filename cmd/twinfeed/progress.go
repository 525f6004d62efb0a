package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const progressInterval = 250 * time.Millisecond

// showProgress draws a bar on a terminal, unless the work ends first.
func showProgress(progress func() (read, size int64), terminalBusy bool) (end func()) {
	if terminalBusy || !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		_, size := progress()
		bar := progressbar.NewOptions64(size, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowBytes(true),
			progressbar.OptionShowCount(), progressbar.OptionFullWidth(), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetSpinnerChangeInterval(0))
		bar.StartWithoutRender() // or the first rate is over no time at all
		for {
			select {
			case <-time.After(progressInterval):
				read, _ := progress()
				_ = bar.Set64(read)
			case <-stop:
				_ = bar.Clear()
				return
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}
}
