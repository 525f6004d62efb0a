package record

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/twinfeed/twinfeed/feed/capture"
)

// Recognise returns the files in order if they are one series from its start.
// If they hold a recording but are not that, lack says why.
func Recognise(files []*capture.File) (ordered []*capture.File, lack string, err error) {
	type known struct {
		identity
		file *capture.File
	}
	var parts []known
	var headless []*capture.File // cut too early to say what they are
	for _, file := range files {
		id, cut := identify(file)
		switch {
		case id.Version > Version:
			return nil, "", fmt.Errorf("%s is a recording of format %d, and this program reads format %d", file.Name(), id.Version, Version)
		case id.Version > 0:
			parts = append(parts, known{id, file})
		case cut:
			headless = append(headless, file)
		}
	}
	switch {
	case len(files) == 1 && len(headless) == 1:
		return headless, "", nil
	case len(parts) == 0:
		return nil, "", nil
	case len(parts)+len(headless) < len(files):
		return nil, "not every file is part of a recording", nil
	}
	slices.SortStableFunc(parts, func(a, b known) int { return cmp.Compare(a.Part, b.Part) })
	switch {
	case slices.ContainsFunc(parts, func(p known) bool { return p.Run != parts[0].Run }):
		return nil, "the files are of several runs", nil
	case slices.ContainsFunc(parts, func(p known) bool { return p.Shard != parts[0].Shard }):
		return nil, "the files are of several shards", nil
	}
	for i, p := range parts {
		switch {
		case int(p.Part) > i+1:
			return nil, fmt.Sprintf("file %d of the recording is missing", i+1), nil
		case int(p.Part) < i+1:
			return nil, fmt.Sprintf("file %d of the recording is given twice", p.Part), nil
		}
		ordered = append(ordered, p.file)
	}
	return append(ordered, headless...), "", nil
}

var partName = regexp.MustCompile(`-shard\d+-\d{6,}\.pcapng(\.zst|\.gz)?$`)

// IsStub reports whether a file that is too short to tell is a recording's and holds
// no packet, as when the handler was killed just after creating it.
func IsStub(path string) bool {
	const headBytes = 4 << 10
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() < headBytes && partName.MatchString(path)
}

// identify returns version 0 for a file that is no recording, or is cut before it says.
func identify(file *capture.File) (id identity, cut bool) {
	const blockHeaderBytes = 8
	size := len(section) + blockHeaderBytes + noteHeaderBytes + binary.Size(id)
	// In two looks, so that another kind of capture in a pipe is not waited for.
	head := file.Head(blockHeaderBytes)
	if len(head) < blockHeaderBytes {
		return id, IsStub(file.Name())
	}
	if bytes.HasPrefix(section, head) {
		head = file.Head(size)
	}
	if !bytes.HasPrefix(section, head[:min(len(head), len(section))]) {
		return id, false
	}
	if len(head) < size {
		return id, true
	}
	block := head[len(section):]
	if body := block[blockHeaderBytes:]; le.Uint32(block) == customBlock && le.Uint32(body) == enterprise && noteKind(le.Uint32(body[4:])) == identityNote {
		_, _ = binary.Decode(body[noteHeaderBytes:], le, &id) // its size has been checked
	}
	return id, false
}
