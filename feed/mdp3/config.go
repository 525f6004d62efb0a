package mdp3

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/twinfeed/twinfeed/feed"
)

// maxConfigBytes is far more than CME's file of every channel takes.
const maxConfigBytes = 64 << 20

type listedChannel struct {
	ID          string             `xml:"id,attr"`
	Label       string             `xml:"label,attr"`
	Connections []listedConnection `xml:"connections>connection"`
}

type listedConnection struct {
	ID   string `xml:"id,attr"`
	Type struct {
		Feed string `xml:"feed-type,attr"`
	} `xml:"type"`
	Group string   `xml:"ip"`
	Hosts []string `xml:"host-ip"`
	Port  string   `xml:"port"`
	Side  string   `xml:"feed"`
}

// Lookup returns a channel's addresses from CME's config.xml.
func (Venue) Lookup(file io.Reader, id string) (feed.Endpoints, error) {
	channels, err := readChannels(file)
	if err != nil {
		return feed.Endpoints{}, err
	}
	slices.SortStableFunc(channels, func(a, b listedChannel) int { return compareIDs(a, b.ID) })
	at, found := slices.BinarySearchFunc(channels, id, compareIDs)
	if found {
		return channels[at].endpoints()
	}
	var nearby []string
	for _, c := range channels[max(at-2, 0):min(at+2, len(channels))] {
		nearby = append(nearby, fmt.Sprintf("%s (%s)", c.ID, c.Label))
	}
	return feed.Endpoints{}, fmt.Errorf("no channel has the id %q; the nearest are %s", id, strings.Join(nearby, ", "))
}

// compareIDs puts numbers in their order.
func compareIDs(c listedChannel, id string) int {
	return cmp.Or(cmp.Compare(len(c.ID), len(id)), cmp.Compare(c.ID, id))
}

func readChannels(file io.Reader) ([]listedChannel, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxConfigBytes))
	if err != nil {
		return nil, err
	}
	var root struct {
		Channels []listedChannel `xml:"channel"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(asUTF8(data)))
	// Editors change the encoding and leave the declaration, so it is not believed.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	if err := decoder.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(root.Channels) == 0 {
		return nil, errors.New("it lists no channels, so it is not CME's config.xml")
	}
	return root.Channels, nil
}

// asUTF8 goes by the byte order mark. In a Windows code page only labels can
// be other than ASCII.
func asUTF8(data []byte) []byte {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		order = binary.BigEndian
	default:
		return bytes.ToValidUTF8(data, []byte("?"))
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

func (c *listedChannel) endpoints() (e feed.Endpoints, err error) {
	places := map[string]*netip.AddrPort{
		"IA": &e.Lines[0], "IB": &e.Lines[1], "SA": &e.Snapshots[0], "SB": &e.Snapshots[1],
		"NA": &e.Definitions[0], "NB": &e.Definitions[1], "HA": &e.Retransmission,
	}
	for _, connection := range c.Connections {
		place := places[connection.Type.Feed+strings.TrimSpace(connection.Side)]
		if place == nil || place.IsValid() {
			continue
		}
		if *place, err = connection.address(); err != nil {
			return feed.Endpoints{}, fmt.Errorf("connection %s of channel %s: %w", connection.ID, c.ID, err)
		}
	}
	if e.Lines == [2]netip.AddrPort{} {
		return feed.Endpoints{}, fmt.Errorf("channel %s has no incremental feed", c.ID)
	}
	return e, nil
}

func (c *listedConnection) address() (netip.AddrPort, error) {
	host := c.Group
	if c.Type.Feed == "H" && len(c.Hosts) > 0 {
		host = c.Hosts[0]
	}
	written := strings.TrimSpace(host) + ":" + strings.TrimSpace(c.Port)
	address, err := netip.ParseAddrPort(written)
	if err != nil || !address.Addr().Is4() || address.Port() == 0 {
		return address, fmt.Errorf("%q is not an IPv4 address and a port", written)
	}
	return address, nil
}
