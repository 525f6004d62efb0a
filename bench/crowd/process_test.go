package crowd

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
)

// nodeVariable makes this test program a NATS node. It holds the routes to the others.
const nodeVariable = "TWINFEED_TEST_NATS_ROUTES"

func TestMain(m *testing.M) {
	routes, isNode := os.LookupEnv(nodeVariable)
	if !isNode {
		os.Exit(m.Run())
	}
	options := &natsserver.Options{
		Host: "127.0.0.1", Port: -1, NoLog: true, NoSigs: true, Cluster: natsserver.ClusterOpts{Name: "drill", Host: "127.0.0.1", Port: -1},
	}
	if routes != "" {
		options.Routes = natsserver.RoutesFromStr(routes)
	}
	node, err := natsserver.NewServer(options)
	if err != nil {
		panic(err)
	}
	if node.Start(); !node.ReadyForConnections(patience) {
		panic("the node did not start")
	}
	fmt.Fprintf(os.Stderr, "clients=%s routes=nats://%s\n", node.ClientURL(), node.ClusterAddr())
	node.WaitForShutdown()
}

// process is a child that dies with the test, which shows its log if it fails.
type process struct {
	*exec.Cmd
	kill func()
}

// startProcess returns what a pattern finds in the first line of the log that it matches.
func startProcess(t *testing.T, command *exec.Cmd, pattern string) (*process, []string) {
	t.Helper()
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := command.StderrPipe()
	must(t, err)
	must(t, command.Start())
	var log strings.Builder
	found, ended, wanted := make(chan []string, 1), make(chan struct{}), regexp.MustCompile(pattern)
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			fmt.Fprintln(&log, lines.Text())
			if match := wanted.FindStringSubmatch(lines.Text()); match != nil {
				found <- match[1:]
			}
		}
	}()
	p := &process{command, sync.OnceFunc(func() { _ = command.Process.Kill(); <-ended; _ = command.Wait() })}
	t.Cleanup(func() {
		if p.kill(); t.Failed() {
			t.Logf("%v said:\n%s", command.Args, &log)
		}
	})
	select {
	case match := <-found:
		return p, match
	case <-ended:
	case <-time.After(patience):
	}
	t.Fatalf("%v did not start", command.Args)
	return nil, nil
}

// startCluster returns the nodes and their URLs.
func startCluster(t *testing.T, size int) (nodes []*process, urls []string) {
	var routes []string
	for range size {
		command := exec.Command(os.Args[0])
		command.Env = append(os.Environ(), nodeVariable+"="+strings.Join(routes, ","))
		node, said := startProcess(t, command, `clients=(\S+) routes=(\S+)`)
		nodes, urls, routes = append(nodes, node), append(urls, said[0]), append(routes, said[1])
	}
	return nodes, urls
}

// gatewayProcess is twinfeed gateway.
type gatewayProcess struct {
	*process
	*server
}

func startGateway(t *testing.T, twinfeed string, args ...string) gatewayProcess {
	command := exec.Command(twinfeed, append([]string{"gateway", "--listen", "0", "--metrics-listen", "0", "--query-rate", "100000"}, args...)...)
	p, said := startProcess(t, command, `serving url=(\S+) metrics=(\S+)`)
	return gatewayProcess{p, serverAt(t, said[0], said[1])}
}
