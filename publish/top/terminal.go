package top

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"
)

// The view has the alternate screen, without a cursor and without wrapping.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// Show keeps the view on a terminal until the user quits or the context ends.
func Show(ctx context.Context, in, out *os.File, ring string, interval time.Duration) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	keys := make(chan string)
	if fd := int(in.Fd()); term.IsTerminal(fd) {
		cooked, err := term.MakeRaw(fd)
		if err != nil {
			return fmt.Errorf("terminal: %w", err)
		}
		defer func() { _ = term.Restore(fd, cooked) }()
		go readKeys(ctx, in, keys)
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	fmt.Fprint(out, enterScreen)
	defer fmt.Fprint(out, leaveScreen)

	s := screen{watch: watch{ring: ring}}
	s.look()
	for ticks := time.Tick(interval); ; {
		if err := s.draw(out); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-resized:
		case <-ticks:
			s.look()
		case key, open := <-keys:
			if !open || s.press(key) {
				return nil
			}
		}
	}
}

func readKeys(ctx context.Context, in *os.File, keys chan<- string) {
	defer close(keys)
	oneKey := regexp.MustCompile(`(?s)\x1b[\[O][0-9;]*[A-Za-z~]|.`)
	for buffer := make([]byte, 256); ; {
		n, err := in.Read(buffer)
		if err != nil {
			return
		}
		for _, key := range oneKey.FindAllString(string(buffer[:n]), -1) {
			select {
			case keys <- key:
			case <-ctx.Done():
				return
			}
		}
	}
}

func (s *screen) draw(out *os.File) error {
	var err error
	if s.width, s.height, err = term.GetSize(int(out.Fd())); err != nil || min(s.width, s.height) < 1 {
		s.width, s.height = 80, 24
	}
	attributes := [...]string{plain: "0", header: "7", troubled: "1;31"}
	if os.Getenv("NO_COLOR") != "" {
		attributes[troubled] = "1"
	}
	var frame strings.Builder
	lines := s.visible()
	for row := range s.height {
		fmt.Fprintf(&frame, "\x1b[%dH\x1b[2K", row+1)
		if row < len(lines) {
			fmt.Fprintf(&frame, "\x1b[%sm%s\x1b[0m", attributes[lines[row].style], lines[row].text)
		}
	}
	_, err = out.WriteString(frame.String())
	return err
}
