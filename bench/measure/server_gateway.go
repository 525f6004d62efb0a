package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/twinfeed/twinfeed/bench/load"
	"github.com/twinfeed/twinfeed/book"
	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/ring"
)

const (
	metricsAddress = "127.0.0.1:26481"
	beatInterval   = 50 * time.Millisecond
)

// serveRing makes a ring of one shard and starts the real gateway on it.
func (b *bench) serveRing(ctx context.Context, options ring.Options, flags ...string) (*server, *ring.Writer, error) {
	name := filepath.Join(b.folder, "gateway")
	folder, err := ring.Create(name, "", []ring.Options{options})
	if err != nil {
		return nil, nil, err
	}
	process, err := startOnOneCore(ctx, append([]string{
		b.Twinfeed, "gateway", "--ring", name, "--listen", serverAddress.String(), "--metrics-listen", metricsAddress, "--admit-rate", "1000000",
	}, flags...)...)
	if err != nil {
		folder.Close()
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	beating.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(beatInterval) {
			folder.Writers[0].Beat(time.Now().UnixNano())
		}
	})
	return &server{process: process, dialect: load.Gateway, stop: func() {
		cancel()
		process.stop()
		beating.Wait()
		folder.Close()
	}}, folder.Writers[0], nil
}

// startGateway is the starter whose events are trades on a ring.
func (b *bench) startGateway(ctx context.Context, channels int) (*server, error) {
	books, err := book.New(book.Options{Instruments: channels})
	if err != nil {
		return nil, err
	}
	s, writer, err := b.serveRing(ctx, ring.Options{
		Channels: []ring.Channel{{Name: "bench", Instruments: channels}}, Records: 1 << 18, SnapshotBytes: 1 << 20,
	})
	if err != nil {
		books.Close()
		return nil, err
	}
	stopServing := s.stop
	s.stop = func() {
		stopServing()
		books.Close()
	}
	writer.Follow(0, books)
	writer.Publish([]feed.Record{feed.Condition{State: feed.Live}.Record(feed.InstrumentOf(0, feed.WholeChannel))})
	records := make([]feed.Record, channels)
	for i := range records {
		records[i] = feed.Record{Kind: feed.KindSymbol, Flags: feed.FlagEnd, Instrument: feed.InstrumentOf(0, i)}
		records[i].SetSymbol([]byte(symbolName(i)))
	}
	writer.Publish(books.Apply(records, false))
	writer.Keep()
	s.publish = func(first, end int) error {
		records = records[:0]
		for number, nowNs := first, time.Now().UnixNano(); number < end; number++ {
			records = append(records, trade(number, channels, nowNs))
		}
		writer.Publish(records)
		writer.Keep()
		return nil
	}
	if err := awaitAnswer("/v1/quote?symbol="+symbolName(channels-1), `"live"`); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// trade has the flags that bring its frame to about eventBytes.
func trade(number, channels int, nowNs int64) feed.Record {
	return feed.Record{
		Kind: feed.KindTrade, Flags: feed.FlagEnd | feed.FlagHidden | feed.FlagSweep, Instrument: feed.InstrumentOf(0, number%channels),
		Side: feed.Ask, Price: 18927 * feed.One / 100, Size: 100, Aux: load.ID(number), VenueNs: nowNs, ReceivedNs: nowNs,
	}
}

func fetch(url string) (string, error) {
	response, err := (&http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// awaitAnswer waits until the gateway's answer to a query has some text.
func awaitAnswer(query, text string) error {
	for started := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		answer, err := fetch("http://" + serverAddress.String() + query)
		if strings.Contains(answer, text) {
			return nil
		}
		if time.Since(started) > patience {
			if err == nil {
				err = fmt.Errorf("%s gives %s", query, answer)
			}
			return fmt.Errorf("the gateway is not ready: %w", err)
		}
	}
}

func gatewayMetric(name string) (float64, error) { return metricAt(metricsAddress, name) }

func metricAt(address, name string) (value float64, err error) {
	page, err := fetch("http://" + address + "/metrics")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(page, "\ntwinfeed_gateway_"+name+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		return 0, fmt.Errorf("metric %s: %w", name, err)
	}
	return value, nil
}
