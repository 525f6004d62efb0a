package wsclient_test

import (
	"context"
	"fmt"

	"github.com/twinfeed/twinfeed/publish/gateway/wsclient"
)

func Example() {
	c := wsclient.New("ws://127.0.0.1:8080/v1/ws", wsclient.Options{})
	defer c.Close()
	c.Subscribe("book:AAPL", "trades:AAPL")
	for {
		m, err := c.Next(context.Background())
		switch {
		case err != nil:
			fmt.Println(err)
			return
		case m.Err != nil:
			fmt.Println(m.Op, m.Channel, m.Err)
		case m.Op == wsclient.OpReset || m.Hole != nil:
			fmt.Println(m.Channel, "may have missed something")
		case m.Book != nil && m.Book.Live() && len(m.Book.Levels(wsclient.Bids)) > 0:
			fmt.Println("best bid", m.Book.Levels(wsclient.Bids)[0].Price)
		}
		for _, trade := range m.Trades {
			fmt.Println(trade.Size, "at", trade.Price)
		}
	}
}
