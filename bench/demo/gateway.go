package demo

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const (
	usualAddress = "127.0.0.1:8080"
	freeAddress  = "127.0.0.1:0"
)

// servingLine is how the gateway tells the address that it got.
var servingLine = regexp.MustCompile(`msg=serving url=(\S+)\s`)

// Serve makes a folder in shared memory and runs a gateway on its ring, both for
// as long as show takes. With no address it takes port 8080, or else a free one.
func Serve(ctx context.Context, address string, show func(ctx context.Context, folder, url string) error) error {
	folder, err := os.MkdirTemp("/dev/shm", "twinfeed-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	stage, url, err := startGateway(ctx, folder, cmp.Or(address, usualAddress))
	// Trying is the only test of a port that another demo cannot race.
	if err != nil && address == "" && strings.Contains(err.Error(), syscall.EADDRINUSE.Error()) {
		stage, url, err = startGateway(ctx, folder, freeAddress)
	}
	if err != nil {
		return err
	}
	defer stage.close()
	err = show(stage.ctx, folder, url)
	if cause := context.Cause(stage.ctx); errors.Is(cause, errEnded) {
		return cause
	}
	return err
}

func startGateway(ctx context.Context, folder, address string) (_ *stage, url string, err error) {
	stage := newStage(ctx, folder)
	err = stage.start("gateway", "--ring", ringPath(folder), "--listen", address)
	for ; err == nil; err = context.Cause(stage.ctx) {
		said, _ := os.ReadFile(stage.logPath("gateway"))
		if match := servingLine.FindSubmatch(said); match != nil {
			return stage, string(match[1]), nil
		}
		time.Sleep(lookInterval)
	}
	stage.close()
	return nil, "", err
}
