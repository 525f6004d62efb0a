// Package inspect measures what captures hold: their groups, channels, losses,
// timing and sequencing properties. Its memory does not grow with their length.
package inspect

import (
	"errors"
	"fmt"
	"io"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/capture"
	"github.com/twinfeed/twinfeed/handler/demux"
)

// Inspection is one pass over some captures.
type Inspection struct {
	venues []feed.Venue
	files  []*capture.File
}

// Open opens captures in which to look for some venues.
func Open(paths []string, venues []feed.Venue) (*Inspection, error) {
	in := &Inspection{venues: venues}
	for _, path := range paths {
		file, err := capture.Open(path)
		if err == nil {
			in.files = append(in.files, file)
			err = in.refuse(file)
		}
		if err != nil {
			in.Close()
			return nil, err
		}
	}
	return in, nil
}

func (in *Inspection) refuse(file *capture.File) error {
	if file.HoldsPackets() {
		return nil
	}
	const headBytes = 64
	head, _ := file.Peek(headBytes)
	for _, venue := range in.venues {
		if format, has := venue.(feed.DayFiles); has {
			if ok, _ := format.RecognisesFile(head); ok {
				return fmt.Errorf("%s holds bare %s messages, with no packets or lines to measure; twinfeed replay FILE --summary - counts them",
					file.Name(), venue.Name())
			}
		}
	}
	return fmt.Errorf("%s is neither pcap nor pcapng; for a file of bare messages, try twinfeed replay FILE --summary -", file.Name())
}

// Run reads the captures to their end. If it returns both a report and an
// error, the report holds what came before the error.
func (in *Inspection) Run() (*Report, error) {
	reader, err := capture.Merge(in.files)
	if err != nil {
		return nil, err
	}
	d, err := demux.Recognising(reader, in.venues)
	if err != nil {
		return nil, err
	}
	s := newSurvey(d)
	err = s.read()
	report := s.report()
	report.Capture = reader.Stats()
	if errors.Is(err, io.EOF) {
		return report, nil
	}
	report.Error = err.Error()
	return report, err
}

// Progress returns the bytes read and the files' size, or -1 if one is a pipe.
// Any goroutine may call it.
func (in *Inspection) Progress() (read, size int64) { return capture.Progress(in.files) }

// Close closes the files.
func (in *Inspection) Close() {
	for _, file := range in.files {
		_ = file.Close()
	}
}
