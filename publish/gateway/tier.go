package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/publish/internal/loopback"
	"github.com/twinfeed/twinfeed/publish/relay"
)

// RelayOptions make a gateway an origin, with To or Listen, or a relay, with From.
type RelayOptions struct {
	To, From []string // URLs of one cluster's NATS servers
	Listen   string   // of an embedded server
	Names    []string // the origin's own, or those that a relay follows; relay.DefaultName if empty

	CredentialsFile, CA, Cert, Key string // as in relay.Cluster
}

func (r *RelayOptions) isOrigin() bool { return len(r.To) > 0 || r.Listen != "" }

// CheckSources returns an error unless the options describe a plain gateway, an origin or a relay.
func (o *Options) CheckSources() error {
	switch r, isRelay := &o.Relays, len(o.Relays.From) > 0; {
	case isRelay == (len(o.Rings) > 0):
		return errors.New("a gateway needs either --ring or --from")
	case isRelay && r.isOrigin() || len(r.To) > 0 && r.Listen != "":
		return errors.New("choose one of --relay, --relay-listen and --from")
	case isRelay && o.StateDir != "":
		return errors.New("a relay's figures are its origin's, so --state belongs there")
	case r.isOrigin() && len(r.Names) > 1:
		return errors.New("an origin has one --relay-name")
	case r.isOrigin() && len(distinct(o.Rings)) < len(o.Rings):
		return errors.New("a ring is named twice")
	case !isRelay && !r.isOrigin() && (len(r.Names) > 0 || r.CredentialsFile+r.CA+r.Cert+r.Key != ""):
		return errors.New("--relay-name and the --nats flags need --relay, --relay-listen or --from")
	}
	return nil
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// tier is a gateway's connections to NATS, if it has any.
type tier struct {
	origin    *relay.Origin
	followers []*relay.Follower
}

func (t *tier) open(options *Options) (err error) {
	if err := options.CheckSources(); err != nil {
		return err
	}
	r := &options.Relays
	cluster := relay.Cluster{URLs: slices.Concat(r.To, r.From), CredentialsFile: r.CredentialsFile, CA: r.CA, Cert: r.Cert, Key: r.Key}
	names := distinct(r.Names)
	if len(names) == 0 {
		names = []string{relay.DefaultName}
	}
	if r.isOrigin() {
		described := relay.OriginOptions{Cluster: cluster, Name: names[0], Log: options.Log}
		if r.Listen != "" {
			described.Listen = loopback.ByDefault(r.Listen)
		}
		t.origin, err = relay.NewOrigin(described)
		return err
	}
	for i := 0; len(r.From) > 0 && i < len(names); i++ {
		follower, err := relay.NewFollower(cluster, names[i], options.Log)
		if err != nil {
			return err
		}
		t.followers = append(t.followers, follower)
	}
	return nil
}

func (t *tier) close() {
	if t.origin != nil {
		t.origin.Close()
	}
	for _, f := range t.followers {
		f.Close()
	}
}

func (g *Gateway) runTier(ctx context.Context) {
	var group sync.WaitGroup
	for _, f := range g.tier.followers {
		group.Go(func() { f.Run(ctx) })
	}
	if g.tier.origin != nil {
		g.tier.origin.Run(ctx, relay.Source{Snapshot: g.hub.Snapshot, Status: g.readStatus})
	}
	group.Wait()
}

// RelayURL returns where the embedded NATS server is, if there is one.
func (g *Gateway) RelayURL() string {
	if g.tier.origin == nil {
		return ""
	}
	return g.tier.origin.URL()
}

// readStatus gives a relay's feeds as its origins last reported them, but no better than it has them.
func (g *Gateway) readStatus() ([]byte, error) {
	if len(g.tier.followers) == 0 {
		return g.status.read(g.options.Rings)
	}
	type status struct {
		TimeNs int64            `json:"time,string"`
		Feeds  []map[string]any `json:"feeds"`
	}
	doubts, err := g.hub.Doubts()
	all := status{time.Now().UnixNano(), []map[string]any{}}
	for i, doubt := range doubts {
		var heard struct{ Feeds []map[string]json.RawMessage }
		if json.Unmarshal(g.tier.followers[i].Status(), &heard) != nil {
			continue // one that is not heard yet has no feeds
		}
		for _, fields := range heard.Feeds {
			all.Feeds = append(all.Feeds, withDoubt(fields, doubt))
		}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(all)
}

func withDoubt(fields map[string]json.RawMessage, doubt feed.Condition) map[string]any {
	report := map[string]any{}
	for key, value := range fields {
		report[key] = value
	}
	if doubt.Lagging {
		report["lagging"] = true
	}
	if doubt.State != feed.Live && string(fields["state"]) != `"syncing"` {
		report["state"], report["reason"], report["since"] = doubt.State.String(), doubt.Reason.String(), strconv.FormatInt(doubt.SinceNs, 10)
	}
	return report
}
