package replay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/capture"
	"github.com/twinfeed/twinfeed/feed/queue"
	"github.com/twinfeed/twinfeed/handler/shard"
)

const byteOrderMark = "\ufeff"

// jsonStart allows for UTF-16, by its zero bytes, and for more blank lines than a head holds.
var jsonStart = regexp.MustCompile(`^[\x{feff}\x{fffd}]{0,2}[\s\x00]*(\{[\s\x00]*("|\}|$)|\n[\s\x00]*$)`)

// lineFile plays the messages of a queue, saved one to a line.
type lineFile struct {
	file   *capture.File
	text   *bufio.Reader
	number int   // of the line
	offset int64 // where it starts
	end    int64

	venue   sharedDecoder
	channel *shard.Channel
	frame   feed.Frame
	batch   *feed.Batch
	now     shard.Clock
}

// sharedDecoder lets the replay learn a message's time from the channel's own
// decoder, which then need not parse it again.
type sharedDecoder struct {
	feed.Venue
	decoder feed.Decoder
}

func (s *sharedDecoder) NewDecoder(settings feed.Settings) feed.Decoder {
	s.decoder = s.Venue.NewDecoder(settings)
	return s.decoder
}

func (r *Replay) playLines(ctx context.Context, venue feed.Venue, head []byte) error {
	options, err := r.dayChannel(venue)
	if err != nil {
		return err
	}
	l := lineFile{file: r.files[0], venue: sharedDecoder{Venue: venue}, frame: feed.Frame{End: 1}, batch: feed.NewBatch(venue.Rules())}
	l.text = bufio.NewReaderSize(asUTF8(l.file.Reader(), head), queue.MaxMessageBytes+len(byteOrderMark+"\r\n"))
	options.Venue = &l.venue
	if err := r.start([]shard.ChannelOptions{options}); err != nil {
		return err
	}
	r.notify("%s messages as JSON Lines", venue.Name())
	r.notices = maxNotices // the channel's own would not name the line
	l.channel, l.now.SteadyNs = r.shard.Channels[0], 1

	err = r.offerLines(ctx, &l)
	if r.halted() {
		return err
	}
	l.channel.Finish(l.now)
	dropped := l.channel.Counters.Lines[0].Malformed
	switch {
	case l.channel.Books().Extent() == 0 && l.now.UnixNs == 0:
		r.shard.Close()
		r.shard = nil
		return errors.Join(err, fmt.Errorf("%s holds no %s message that can be used; each must be on a line of its own", l.file.Name(), venue.Name()))
	case err != nil || dropped == 0:
		return err
	}
	// Unlike damage, they did not stop the books.
	return r.finish(fmt.Errorf("%s: malformed lines dropped: %d", l.file.Name(), dropped), false)
}

// asUTF8 tells UTF-16 by its mark or, without one, by the zero byte of its first character.
func asUTF8(stored io.Reader, head []byte) io.Reader {
	order := unicode.LittleEndian
	switch {
	case len(head) < 2:
		return stored
	case head[0] == 0 || head[0] == 0xfe:
		order = unicode.BigEndian
	case head[1] != 0 && head[0] != 0xff:
		return stored
	}
	return transform.NewReader(stored, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
}

func (r *Replay) offerLines(ctx context.Context, l *lineFile) error {
	for !r.halted() {
		message, err := l.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return l.file.DamageAt(l.offset, fmt.Errorf("line %d: %w", l.number, err))
		}
		l.frame.First, l.frame.End, l.frame.Body = l.frame.End, l.frame.End+1, message
		l.batch.Named = l.channel.Books().Named
		if err := l.venue.decoder.Decode(&l.frame, l.batch); err != nil {
			return err
		}
		if n := len(l.batch.Records); n > 0 {
			nextNs := l.batch.Records[n-1].VenueNs
			if w := r.options.Watcher; w != nil && nextNs > w.Until() {
				l.advance(w.Until())
				l.settle()
				w.Reach()
				break
			}
			l.advance(nextNs)
			r.pacer.wait(ctx, l.now.UnixNs)
		}
		if l.batch.Malformed != nil && l.channel.Counters.Lines[0].Malformed < maxNotices {
			r.notify("%s line %d dropped: %v", l.file.Name(), l.number, l.batch.Malformed)
		}
		l.settle()
		if err := l.channel.OfferFrame(&l.frame, l.now); err != nil {
			return err
		}
	}
	return nil
}

// next returns the next line that is not blank. Of one that is too long it gives
// enough for the decoder to refuse it.
func (l *lineFile) next() ([]byte, error) {
	for {
		line, err := l.text.ReadSlice('\n')
		l.number, l.offset, l.end = l.number+1, l.end, l.end+int64(len(line))
		if errors.Is(err, bufio.ErrBufferFull) {
			return l.skipRest(bytes.Clone(line))
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(byteOrderMark))) // files may have been joined
		switch {
		case err == nil && len(line) == 0:
		case !errors.Is(err, io.EOF) || len(line) == 0:
			return line, err
		case json.Valid(line):
			return line, nil
		default:
			return nil, io.ErrUnexpectedEOF
		}
	}
}

func (l *lineFile) skipRest(start []byte) ([]byte, error) {
	for {
		rest, err := l.text.ReadSlice('\n')
		if l.end += int64(len(rest)); errors.Is(err, io.EOF) {
			return start, nil
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return start, err
		}
	}
}

func (l *lineFile) advance(ns int64) {
	l.now.UnixNs = max(l.now.UnixNs, ns)
	l.now.SteadyNs = max(l.now.UnixNs, 1)
}

// settle lets the deadlines pass that fell due since the message before. A
// heartbeat keeps a pause in the file from looking like a lost queue.
func (l *lineFile) settle() {
	if l.frame.First == 1 || l.channel.Waiting() {
		_ = l.channel.OfferFrame(&feed.Frame{First: l.frame.First, End: l.frame.First}, l.now) // it cannot be malformed
		l.channel.Settle(l.now)
	}
}
