package doctor

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/netns/nstest"
	"github.com/twinfeed/twinfeed/bench/sim"
	"github.com/twinfeed/twinfeed/bench/sim/venues"
	"github.com/twinfeed/twinfeed/publish/export"
)

const (
	replayAt, rerequestAt, snapshotAt = "127.0.0.1:26401", "127.0.0.1:26403", "127.0.0.1:26402"
	password                          = "s3cret"
)

func simulate(t *testing.T, protocol string, at sim.NetworkOptions) {
	nstest.MustBeIsolated(t)
	t.Setenv("DOCTOR_PASSWORD", password)
	found, err := venues.Find(protocol)
	must(t, err)
	at.Interface = "lo"
	_, server, err := found.Listen(venues.Options{Options: sim.Options{Seed: 1, Rate: 1000, Password: password}}, venues.Addresses{NetworkOptions: at})
	must(t, err)
	background(t, func(ctx context.Context) { _ = server.Run(ctx) })
}

func service(key, address string) string {
	return fmt.Sprintf(`%s = { address = %q, user = "DEMO", password_env = "DOCTOR_PASSWORD", timeout = "20s" }`, key, address)
}

func speaking(protocol, channel string) string {
	return strings.Replace(channel, `"itch"`, `"`+protocol+`"`, 1)
}

func TestSoundHostPassesAndAHandlerIsLeftAlone(t *testing.T) {
	if !nstest.RunWithMounts(t) {
		return
	}
	r := newListeningRig(t)
	r.mountRing("64m")
	simulate(t, "itch", sim.NetworkOptions{Replay: replayAt, Snapshot: snapshotAt})
	r.configure(smallRing, channel("one", groupA, "lo", `b = { group = "`+groupB+`", interface = "lo" }`,
		service("retransmit", "tcp://"+replayAt), service("snapshot", "tcp://"+snapshotAt)))
	report := r.await(Pass, "traffic", "line b", "packets of itch")
	expect(t, report, Pass, "recovery", "retransmission", "accepted the login")
	expect(t, report, Pass, "recovery", "snapshot", "accepted the login")
	for _, f := range report.Findings {
		// The clock and rmem_max are the real host's.
		if f.Level != Pass && f.Check != "clock" && f.Check != "socket_buffer" {
			t.Errorf("%+v", f)
		}
	}
	if _, err := os.Stat(r.ring); err == nil {
		t.Error("the check made the ring's folder")
	}

	handler := r.openHandler()
	background(t, func(ctx context.Context) { _ = handler.Run(ctx) })
	before, err := export.ReadStatus(r.ring)
	must(t, err)
	report = r.await(Pass, "traffic", "line b")
	expect(t, report, Pass, "ring", "a handler is running")
	expect(t, report, Skipped, "recovery", "snapshot", "second login")
	after, err := export.ReadStatus(r.ring)
	must(t, err)
	if report.Failures > 0 || after.Shards[0].Epoch != before.Shards[0].Epoch {
		t.Errorf("%+v\n%s", after.Shards, text(report))
	}
}

func TestLoginsAreTried(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	for _, protocol := range []string{"itch", "mdp3"} {
		t.Run(protocol, func(t *testing.T) {
			r := newRig(t)
			simulate(t, protocol, sim.NetworkOptions{Replay: replayAt})
			keys := "channel_id = 310\n" + service("retransmit", "tcp://"+replayAt)
			r.configure(speaking(protocol, channel("one", groupA, "lo", keys)), speaking(protocol, channel("two", groupB, "lo", keys)))
			report := r.examine()
			expect(t, report, Pass, "recovery", "one retransmission", "accepted the login")
			expect(t, report, Skipped, "recovery", "two retransmission", "same server")
			t.Setenv("DOCTOR_PASSWORD", "guessed")
			report = r.examine()
			expect(t, report, Failure, "recovery", map[string]string{"itch": "login rejected", "mdp3": "server refused"}[protocol])
			if strings.Contains(text(report), "guessed") {
				t.Error("the report shows the password")
			}
		})
	}
	r := newRig(t)
	r.configure(offline(service("retransmit", "tcp://"+replayAt)))
	expect(t, r.examine(), Failure, "recovery", "DOCTOR_PASSWORD, which is not set")
	t.Setenv("DOCTOR_PASSWORD", password)
	expect(t, r.examine(), Failure, "recovery", "connection refused")
	r.options.SkipLogins = true
	expect(t, r.examine(), Skipped, "recovery", "as asked")
}

func TestADatagramServerIsAskedForAMessageThatWasHeard(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	r := newListeningRig(t)
	r.configure(channel("one", groupA, "lo", service("retransmit", "udp://"+rerequestAt)))
	simulate(t, "itch", sim.NetworkOptions{Rerequest: rerequestAt})
	r.await(Pass, "recovery", "answered a request for one message")
	r.configure(channel("one", groupA, "lo", service("retransmit", "udp://127.0.0.1:26499")))
	r.await(Failure, "recovery", "connection refused")
	r.options.Listen = 0
	expect(t, r.examine(), Skipped, "recovery", "the lines gave none")
}

func TestADailyQuotaIsNotSpent(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	t.Setenv("DOCTOR_PASSWORD", password)
	r, snapshot := newRig(t), service("snapshot", "tcp://"+listener.Addr().String())
	for _, rationed := range []string{speaking("deep", offline(snapshot)), offline(strings.Replace(snapshot, " }", ", per_day = 10 }", 1))} {
		r.configure(rationed)
		expect(t, r.examine(), Pass, "recovery", "login is untried", "quota")
		conn, err := listener.Accept()
		must(t, err)
		if said, err := io.ReadAll(conn); len(said) > 0 || err != nil {
			t.Errorf("the server was sent %q, %v", said, err)
		}
		must(t, conn.Close())
	}
}

func TestLoopsAndQueuesAreTried(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	r := newRig(t)
	r.configure(speaking("mdp3", channel("one", groupA, "lo",
		`snapshot = { address = "udp://239.77.1.3:26400", interface = "lo", standby = "udp://239.77.1.4:26400", standby_interface = "absent0" }`)))
	report := r.examine()
	expect(t, report, Pass, "join", "snapshot loop", "239.77.1.3")
	expect(t, report, Failure, "join", "snapshot loop", "absent0")
	r.configure("[[channel]]", `name = "one"`, `protocol = "mbl"`, `url = "nats://me:`+password+`@127.0.0.1:4222"`, `subject = "books"`)
	report = r.examine()
	if expect(t, report, Failure, "queue", "connecting"); strings.Contains(text(report), password) {
		t.Error("the report shows the password")
	}
}
