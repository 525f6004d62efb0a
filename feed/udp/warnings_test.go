package udp

import (
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/netns/nstest"
)

func TestReversePathWarningMatchesTheKernel(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	const all, own = "net.ipv4.conf.all.rp_filter=0", "net.ipv4.conf.nic1/100.rp_filter=0"
	farEnd := nstest.Cable(t, "nic1.100")
	nstest.Cable(t, "nic2")
	options := Options{Group: group, Interface: "nic1.100"}
	line := open(t, options)

	// The stranger always has a route back by the line's interface, and so always gets in.
	nstest.Command(t, "ip", "route add "+stranger.String()+" dev nic1.100")
	fromVenue, fromStranger := senderOn(t, farEnd, venue), senderOn(t, farEnd, stranger)

	for _, c := range []struct {
		change, all, own string
		heard            bool
		want             []string
	}{
		{"", "0", "0", true, nil},
		{"", "1", "0", false, []string{"sysctl -w " + all, "leaves by nic1.100"}},
		{"", "0", "1", false, []string{"sysctl -w " + own, "leaves by nic1.100"}},
		{"route add default dev nic2", "2", "0", false, []string{all, "leaves by nic1.100"}},
		{"address add 198.51.100.1/24 dev nic1.100", "1", "2", true, []string{all + " " + own, "there is a route back"}},
		{"route del default", "2", "1", false, []string{"there is a route back"}},
	} {
		if c.change != "" {
			nstest.Command(t, "ip", c.change)
		}
		nstest.Sysctl(t, "conf/all/rp_filter", c.all)
		nstest.Sysctl(t, "conf/nic1.100/rp_filter", c.own)
		warnings := Warnings(options)
		if len(warnings) != min(len(c.want), 1) {
			t.Fatalf("%+v: warnings are %q", c, warnings)
		}
		mustMention(t, strings.Join(warnings, "\n"), c.want...)

		fromVenue.send(group, "venue")
		fromStranger.send(group, "stranger")
		if c.heard {
			expect(t, line, "venue", "stranger")
		} else {
			expect(t, line, "stranger")
		}
	}
	if line.Drops() != 0 {
		t.Error("filtered packets were counted as overflow")
	}
}

func TestLoopbackEscapesTheReversePathFilter(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	nstest.Sysctl(t, "conf/all/rp_filter", "1")
	onLoopback := Options{Group: group, Interface: "lo"}
	for _, options := range []Options{onLoopback, {Group: anyPort}, {Group: anyPort, Interface: "lo"}} {
		if warnings := Warnings(options); warnings != nil {
			t.Errorf("%+v: %q", options, warnings)
		}
	}
	line := open(t, onLoopback)
	senderOn(t, "lo", venue).send(group, "heard")
	expect(t, line, "heard")
}

func TestDeadLinkIsReported(t *testing.T) {
	if !nstest.Run(t) {
		return
	}
	farEnd := nstest.Cable(t, "nic1")
	options := Options{Group: group, Interface: "nic1"}
	nstest.Command(t, "ip", "link set "+farEnd+" down")
	eventually(t, "a warning", func() bool { return Warnings(options) != nil })
	mustMention(t, Warnings(options)[0], group.String(), "nic1", "no carrier")

	nstest.Command(t, "ip", "link set nic1 down")
	mustMention(t, strings.Join(Warnings(options), "\n"), "ip link set nic1 up")

	// A line opened too early starts by itself.
	line := open(t, options)
	nstest.Command(t, "ip", "link set nic1 up")
	nstest.Command(t, "ip", "link set "+farEnd+" up")
	senderOn(t, farEnd, venue).send(group, "back")
	expect(t, line, "back")
}
