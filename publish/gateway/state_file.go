package gateway

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"github.com/twinfeed/twinfeed/publish/gateway/hub"
)

// A state file is stateMagic, the version, the figures, and a CRC-32C of all
// before it. Both numbers are four bytes, little-endian.
const (
	stateMagic   = "twinfeed figures"
	stateVersion = 1

	stateHeadBytes   = len(stateMagic) + 4
	stateBufferBytes = 256 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// writeState leaves the old file in place until the new one is whole on the disk.
// The draft has a fixed name, so one that a killed gateway left does not pile up.
func writeState(path string, figures *hub.Figures) error {
	draft := path + ".new"
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = encodeState(file, figures); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

func encodeState(to io.Writer, figures *hub.Figures) error {
	sum := crc32.New(castagnoli)
	w := bufio.NewWriterSize(io.MultiWriter(to, sum), stateBufferBytes)
	_, _ = w.Write(binary.LittleEndian.AppendUint32([]byte(stateMagic), stateVersion)) // Flush reports any error
	if err := figures.Write(w); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return binary.Write(to, binary.LittleEndian, sum.Sum32())
}

func readState(path string) (hub.Kept, error) {
	file, err := os.Open(path)
	if err != nil {
		return hub.Kept{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return hub.Kept{}, err
	}
	kept, err := decodeState(io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return kept, fmt.Errorf("%s: %w; move it away to start without its figures", path, err)
	}
	return kept, nil
}

// decodeState goes through the file twice, so that nothing is built from damaged bytes.
func decodeState(file *io.SectionReader) (none hub.Kept, _ error) {
	var head [stateHeadBytes]byte
	var trailer [crc32.Size]byte
	summedBytes := file.Size() - crc32.Size
	if summedBytes < int64(stateHeadBytes) {
		return none, errors.New("the file is damaged: it is too short")
	}
	if _, err := file.ReadAt(head[:], 0); err != nil {
		return none, err
	}
	if string(head[:len(stateMagic)]) != stateMagic {
		return none, errors.New("the file is not a gateway's state")
	}
	sum := crc32.New(castagnoli)
	if _, err := io.CopyN(sum, file, summedBytes); err != nil {
		return none, err
	}
	if _, err := io.ReadFull(file, trailer[:]); err != nil {
		return none, err
	}
	switch version := binary.LittleEndian.Uint32(head[len(stateMagic):]); {
	case sum.Sum32() != binary.LittleEndian.Uint32(trailer[:]):
		return none, errors.New("the file is damaged: its checksum is wrong")
	case version != stateVersion:
		return none, fmt.Errorf("the file has format %d and needs a newer twinfeed, since this one reads up to format %d", version, stateVersion)
	}
	figures := io.NewSectionReader(file, int64(stateHeadBytes), summedBytes-int64(stateHeadBytes))
	return hub.ReadKept(bufio.NewReaderSize(figures, stateBufferBytes))
}
