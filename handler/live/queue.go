package live

import (
	"errors"

	"github.com/twinfeed/twinfeed/feed/queue"
	"github.com/twinfeed/twinfeed/handler/config"
	"github.com/twinfeed/twinfeed/handler/shard"
)

// openQueue subscribes to a channel's subject, which stands in for line A.
func (t *thread) openQueue(c *config.Channel, options *shard.ChannelOptions, report func(shard.Event)) error {
	subscription, err := queue.Open(queue.Options{
		URL: c.URL, Subject: c.Subject, BufferBytes: c.SocketBufferMiB << 20,
		Heartbeat: min(options.SilenceDeadline/4, queue.DefaultHeartbeat), Wake: t.sleeper.wake,
		Warn: func(cause string) {
			report(shard.Event{Kind: shard.QueueFailed, Channel: c.Name, Err: errors.New(cause)})
		},
	})
	if err != nil {
		return err
	}
	options.Lines[0], t.closers = subscription, append(t.closers, subscription.Close)
	return nil
}
