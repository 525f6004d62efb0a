// Command centrifuge is the gateway's peer in the benchmark: a centrifuge server
// with no history, presence or compression, which publishes what it reads from a pipe.
package main

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/centrifugal/centrifuge"
)

const (
	// A session that falls behind should show as latency, and not be closed.
	queueBytes   = 64 << 20
	writeTimeout = 10 * time.Second

	// A whole batch then leaves in one system call.
	writeBufferBytes = 64 << 10
	allMessages      = -1

	// Memory is not compared, so it is traded for speed.
	gcPercent = 400
)

type channelKey struct{}

func main() {
	listen := flag.String("listen", "127.0.0.1:8000", "where to serve; a session subscribes with ?channel=NAME")
	events := flag.String("events", "/dev/stdin", "a pipe of lines, each a channel, a space and a payload")
	tuning := centrifuge.ConnectReply{MaxMessagesInFrame: allMessages, Credentials: &centrifuge.Credentials{}}
	flag.DurationVar(&tuning.WriteDelay, "write-delay", 0, "how long a session gathers messages for one write")
	flag.BoolVar(&tuning.WriteWithTimer, "write-with-timer", false, "write from a timer, not a goroutine for each session")
	flag.IntVar(&tuning.QueueInitialCap, "queue", 0, "messages that a session's queue holds without growing")
	flag.Parse()
	debug.SetGCPercent(gcPercent)
	if err := run(*listen, *events, tuning); err != nil {
		log.Fatal(err)
	}
}

func run(listen, events string, tuning centrifuge.ConnectReply) error {
	node, err := centrifuge.New(centrifuge.Config{ClientQueueMaxSize: queueBytes})
	if err != nil {
		return err
	}
	node.OnConnecting(func(ctx context.Context, _ centrifuge.ConnectEvent) (centrifuge.ConnectReply, error) {
		reply := tuning
		reply.Subscriptions = map[string]centrifuge.SubscribeOptions{ctx.Value(channelKey{}).(string): {}}
		return reply, nil
	})
	if err := node.Run(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	go func() { log.Fatal(http.Serve(listener, handler(node))) }()
	fmt.Println("ready")
	return publish(node, events)
}

func handler(node *centrifuge.Node) http.HandlerFunc {
	sockets := centrifuge.NewWebsocketHandler(node, centrifuge.WebsocketConfig{
		UseWriteBufferPool: true, WriteBufferSize: writeBufferBytes, WriteTimeout: writeTimeout,
	})
	return func(w http.ResponseWriter, r *http.Request) {
		sockets.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), channelKey{}, r.URL.Query().Get("channel"))))
	}
}

func publish(node *centrifuge.Node, path string) error {
	pipe, err := os.Open(path)
	if err != nil {
		return err
	}
	defer pipe.Close()
	lines := bufio.NewScanner(pipe)
	lines.Buffer(make([]byte, 1<<20), 0)
	for lines.Scan() {
		channel, payload, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		// With no history, the payload has been encoded by the time that this returns.
		if _, err := node.Publish(string(channel), payload); err != nil {
			return err
		}
	}
	return lines.Err()
}
