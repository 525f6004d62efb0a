package capture_test

import (
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twinfeed/twinfeed/bench/need"
)

func run(t *testing.T, tool string, arguments ...string) string {
	t.Helper()
	output, err := exec.Command(need.Tool(t, tool), arguments...).Output()
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	return string(output)
}

func wantTsharkToAgree(t *testing.T, path string, got outcome) {
	t.Helper()
	wantEqual(t, got.err, nil)
	arguments := []string{"-n", "-r", path, "-Y", "ip && udp && !icmp", "-T", "fields", "-E", "separator=,"}
	for _, field := range []string{"frame.time_epoch", "ip.src", "udp.srcport", "ip.dst", "udp.dstport", "udp.payload"} {
		arguments = append(arguments, "-e", field)
	}
	want := strings.Fields(run(t, "tshark", arguments...))
	wantEqual(t, len(got.datagrams), len(want))
	for i, d := range got.datagrams {
		wantEqual(t, fmt.Sprintf("%d.%09d,%s,%d,%s,%d,%x", d.TimeNs/1e9, d.TimeNs%1e9,
			d.Source.Addr(), d.Source.Port(), d.Destination.Addr(), d.Destination.Port(), d.Payload), want[i])
	}
}

// tshark is slow to start, so it reads the files joined into one pcapng of many interfaces.
func TestRealCapturesAgreeWithTshark(t *testing.T) {
	var paths []string
	var separately outcome
	wantEqual(t, filepath.WalkDir(need.Captures(t), func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(filepath.Base(path), ".pcap") && !strings.Contains(path, "-cut.") {
			got := replayPaths(path)
			wantEqual(t, got.err, nil)
			paths, separately.datagrams = append(paths, path), append(separately.datagrams, got.datagrams...)
		}
		return err
	}), nil)
	joined := store(t, nil)
	run(t, "mergecap", append([]string{"-a", "-I", "none", "-w", joined}, paths...)...)
	wantTsharkToAgree(t, joined, separately)

	together := replayPaths(joined)
	for i := range together.datagrams {
		together.datagrams[i].Interface = separately.datagrams[i].Interface
	}
	wantEqual(t, together.datagrams, separately.datagrams)
}

func TestRealLinesSplitAndMergedAgain(t *testing.T) {
	both := filepath.Join(need.Captures(t), "cme/ch340-v6-ab-20161112.pcapng")
	a, b, merged := store(t, nil), store(t, nil), store(t, nil)
	run(t, "tshark", "-n", "-r", both, "-Y", "udp.dstport == 14340", "-F", "nsecpcap", "-w", a)
	run(t, "tshark", "-n", "-r", both, "-Y", "udp.dstport == 15340", "-w", b)
	run(t, "mergecap", "-w", merged, a, b)
	wantTsharkToAgree(t, merged, replayPaths(a, b))
}

func TestRealCutCapture(t *testing.T) {
	path := filepath.Join(need.Captures(t), "iex/samples/tops-20180103-cut.pcapng")
	got := replayPaths(path)
	wantError(t, got.err, "cut short at offset")
	// editcap copies the whole packets and then complains.
	whole := store(t, nil)
	_ = exec.Command(need.Tool(t, "editcap"), path, whole).Run()
	wantTsharkToAgree(t, whole, outcome{datagrams: got.datagrams})
}

func TestFragmentsAgreeWithTshark(t *testing.T) {
	pieces := fragmentsOf(1, noise(1, 4000), 1480)
	path := store(t, ngWriter{big}.file(1, spaced(startNs, pieces[2], udpFrame(noise(2, 9)), pieces[0], pieces[1])))
	wantTsharkToAgree(t, path, replayPaths(path))
}
