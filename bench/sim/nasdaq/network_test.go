package nasdaq

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/twinfeed/twinfeed/bench/sim"
)

const socketPatience = 10 * time.Second

func listenForLines(t *testing.T) (sockets [2]*net.UDPConn, lines sim.Destinations) {
	for i := range sockets {
		socket := must(net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
		t.Cleanup(func() { socket.Close() })
		sockets[i], lines[i] = socket, socket.LocalAddr().(*net.UDPAddr).AddrPort()
	}
	return sockets, lines
}

func ask(t *testing.T, network, address string, request []byte) net.Conn {
	conn := must(net.Dial(network, address))(t)
	t.Cleanup(func() { conn.Close() })
	must(conn.Write(request))(t)
	return patient(t, conn)
}

func patient(t *testing.T, conn net.Conn) net.Conn {
	if err := conn.SetDeadline(time.Now().Add(socketPatience)); err != nil {
		t.Fatal(err)
	}
	return conn
}

func readMold(t *testing.T, conn net.Conn) moldPacket {
	buf := make([]byte, 2*maxPayload)
	return parseMold(buf[:must(conn.Read(buf))(t)])
}

func TestNetworkSendsBothLinesAndServesRecovery(t *testing.T) {
	// Few enough packets to wait in a default socket buffer until they are read.
	venue := newVenue(t, sim.Options{AlreadySent: 20_000, Messages: 600, Batch: 10, Symbols: 200})
	sockets, lines := listenForLines(t)
	const anyPort = "127.0.0.1:0"
	network := must(sim.Listen(venue.Venue, sim.NetworkOptions{Lines: lines, Replay: anyPort, Rerequest: anyPort, Snapshot: anyPort}))(t)
	replay := ask(t, "tcp", network.Address(sim.Replay), goodLogin(1))
	ctx, stop := context.WithCancel(t.Context())
	ran := make(chan error, 1)
	go func() { ran <- network.Run(ctx) }()

	for line, socket := range sockets {
		next := uint64(20_001)
		for p := readMold(t, patient(t, socket)); p.count != moldEndOfSession; p = readMold(t, socket) {
			if p.seq != next {
				t.Fatalf("line %d: got %d, want %d", line, p.seq, next)
			}
			next += uint64(p.count)
		}
		if next != 20_601 {
			t.Errorf("line %d ended at %d", line, next)
		}
	}
	<-network.Sent()
	want := booksOf(t, venue.Model())

	replayed := NewModel()
	for _, message := range sequenced(splitBlocks(must(io.ReadAll(replay))(t))) {
		replayed.Apply(message)
	}
	if booksOf(t, replayed) != want {
		t.Error("the replay gives other books")
	}
	download := must(io.ReadAll(ask(t, "tcp", network.Address(sim.Snapshot), goodLogin(1))))(t)
	if snapshot, seq := loadSnapshot(t, download); seq != 20_601 || booksOf(t, snapshot) != want {
		t.Errorf("the snapshot at %d gives other books", seq)
	}
	request := rerequestPacket(venue.Session().Name, 77, 5)
	if p := readMold(t, ask(t, "udp", network.Address(sim.Rerequest), request)); p.seq != 77 || p.count != 5 {
		t.Errorf("re-request gave %d from %d", p.count, p.seq)
	}

	ask(t, "tcp", network.Address(sim.Replay), nil) // an open connection must not hold up the end
	stop()
	if err := <-ran; err != nil {
		t.Error(err)
	}
}

func TestNetworkEndsOnTimeAtARateItCannotReach(t *testing.T) {
	venue := newVenue(t, sim.Options{Rate: 20_000_000, For: 50 * time.Millisecond})
	_, lines := listenForLines(t)
	network := must(sim.Listen(venue.Venue, sim.NetworkOptions{Lines: lines, Linger: time.Millisecond}))(t)
	ctx, stop := context.WithTimeout(t.Context(), socketPatience)
	defer stop()
	if err := network.Run(ctx); err != nil || ctx.Err() != nil || !venue.Done() || venue.Session().Next() > 500_000 {
		t.Errorf("error %v, context %v, done %v at %d", err, ctx.Err(), venue.Done(), venue.Session().Next())
	}
}

// Listen sends nothing, so these addresses are never used even if a check is missing.
func TestListenRefusesLinesThatCouldLeaveTheHost(t *testing.T) {
	_, local := listenForLines(t)
	for name, options := range map[string]sim.NetworkOptions{
		"multicast with no interface": {},
		"unicast beyond loopback":     {Lines: sim.Destinations{local[0], netip.MustParseAddrPort("192.0.2.1:9")}},
		"routable TTL":                {Lines: local, TTL: 2},
	} {
		if _, err := sim.Listen(newVenue(t, sim.Options{}).Venue, options); !errors.Is(err, sim.ErrOptions) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
