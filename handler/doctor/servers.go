package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twinfeed/twinfeed/feed"
	"github.com/twinfeed/twinfeed/feed/queue"
	"github.com/twinfeed/twinfeed/handler/config"
)

const (
	serverPatience  = 3 * time.Second // unless the service's timeout is longer
	datagramTries   = 3
	maxWelcomeBytes = 4 * feed.MaxFrameBytes
)

// server is a recovery service of a channel.
type server struct {
	*config.Service
	topic
	dialogue feed.Dialogue
	rationed bool      // its requests count against a daily quota
	latest   feed.Hole // a number that it should have, if a line was heard
}

func (e *exam) checkServers(ctx context.Context) {
	tried := map[string]string{} // by address and login, the first subject that had them
	for i := range e.config.Channels {
		c := &e.config.Channels[i]
		if c.URL != "" {
			e.checkQueue(c)
		}
		for kind, service := range [feed.Services]*config.Service{c.Retransmit, c.Snapshot, c.Definitions} {
			s := e.prepare(c, feed.Service(kind), service)
			if s == nil || !e.mayContact(s.topic) {
				continue
			}
			key := fmt.Sprintf("%v %q %q", s.Address, s.User, s.PasswordEnv)
			if first, known := tried[key]; known { // many refusals may lock an account
				s.skip("the same server and login as "+first, "")
				continue
			}
			tried[key] = s.subject
			s.try(ctx)
		}
	}
}

// prepare checks what the handler checks at its start, and returns a server if there is one to contact.
func (e *exam) prepare(c *config.Channel, kind feed.Service, service *config.Service) *server {
	if service == nil {
		return nil
	}
	s := &server{Service: service, topic: e.about("recovery", c.Name+" "+kind.String())}
	login, err := service.Login(string(c.ChannelID))
	if err != nil {
		level := Failure
		if e.mayBeRunning { // it has an environment of its own
			level = Skipped
		}
		s.add(level, err.Error(), "export it here, and in the handler's environment")
		return nil
	}
	options, _ := c.Options()
	if s.dialogue, err = options.Venue.NewDialogue(kind, service.Address.Network, login); err != nil {
		s.fail(err.Error(), "correct the service in the configuration")
		return nil
	}
	if service.Address.Network == "udp" && kind != feed.Retransmission {
		e.checkLoop(s)
		return nil
	}
	s.rationed = cmp.Or(service.PerDay, options.Venue.Rules().Quotas[kind].PerDay) > 0
	for _, l := range e.lines {
		if l.channel == c {
			s.latest = cmp.Or(s.latest, l.latest)
		}
	}
	return s
}

// checkLoop only joins, since a loop may be quiet for longer than we listen.
func (e *exam) checkLoop(s *server) {
	groups, err := s.LoopSockets()
	if err != nil {
		s.fail(err.Error(), "correct the loop in the configuration")
	}
	for _, group := range groups {
		if e.mayBeRunning && !group.Group.Addr().IsMulticast() {
			s.skip("a unicast port has one listener, and a handler may be running", "")
		} else if socket := e.join(s.subject+" loop", group); socket != nil {
			_ = socket.Close()
		}
	}
}

func (e *exam) mayContact(t topic) bool {
	switch {
	case e.SkipLogins:
		t.skip("not contacted, as asked", "")
	case e.mayBeRunning:
		t.skip("not contacted: a handler may be running, and a second login could end or block its own", "see failed_recoveries in twinfeed status")
	default:
		return true
	}
	return false
}

func (e *exam) checkQueue(c *config.Channel) {
	t := e.about("queue", c.Name)
	if !e.mayContact(t) {
		return
	}
	subscription, err := queue.Open(queue.Options{URL: c.URL, Subject: c.Subject, Wake: func() {}})
	if err != nil {
		t.fail(err.Error(), "check url, its credentials, and their right to the subject")
		return
	}
	subscription.Close()
	t.pass("subscribed to " + c.Subject)
}

func (s *server) try(ctx context.Context) {
	const reach = "check the address, the route and firewall, and that the venue admits this host"
	patience := max(s.Timeout.Duration, serverPatience)
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, s.Address.Network, s.Address.HostPort)
	if err != nil {
		s.fail(err.Error(), reach)
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	s.dialogue.Begin()
	greeter, hasLogin := s.dialogue.(feed.Greeter)
	switch datagram := s.Address.Network == "udp"; {
	case datagram && s.rationed:
		s.skip("not asked: a request would count against the day's quota", "")
	case datagram && s.latest == feed.Hole{}:
		s.skip("not asked: a request must name a message, and the lines gave none", "")
	case datagram:
		if err := s.askForOne(conn, patience/datagramTries); err != nil {
			s.fail("a request for one message failed: "+err.Error(), reach)
		} else {
			s.pass(s.Address.HostPort + " answered a request for one message")
		}
	case s.rationed:
		s.pass(s.Address.HostPort + " takes connections; the login is untried, since it would count against the day's quota")
	case !hasLogin:
		s.pass(s.Address.HostPort + " takes connections, and the protocol has no login to try")
	default:
		_ = conn.SetDeadline(time.Now().Add(patience))
		if err := logIn(conn, greeter); err != nil {
			s.fail(s.Address.HostPort+": "+err.Error(), "check user and the password in password_env, the service's port, and that no other host is using this login")
			return
		}
		_, _ = conn.Write(s.dialogue.Farewell()) // closing says the same
		s.pass(s.Address.HostPort + " accepted the login")
	}
}

func logIn(conn net.Conn, greeter feed.Greeter) error {
	if _, err := conn.Write(greeter.Greeting()); err != nil {
		return err
	}
	answer := make([]byte, maxWelcomeBytes)
	for used := 0; used < len(answer); {
		n, err := conn.Read(answer[used:])
		if errors.Is(err, io.EOF) {
			return errors.New("the server hung up without answering the login")
		} else if err != nil {
			return fmt.Errorf("no answer to the login: %w", err)
		}
		used += n
		if welcomed, err := greeter.Welcomed(answer[:used]); welcomed || err != nil {
			return err
		}
	}
	return errors.New("the server talks on without answering the login")
}

func (s *server) askForOne(conn net.Conn, patience time.Duration) (err error) {
	request, answer := s.dialogue.Speak(s.latest, 0), make([]byte, feed.MaxFrameBytes)
	for range datagramTries {
		_ = conn.SetDeadline(time.Now().Add(patience))
		var n int
		if _, err = conn.Write(request); err == nil {
			n, err = conn.Read(answer)
		}
		if err == nil {
			_, err = s.dialogue.Hear(answer[:n], &feed.Reply{})
			break
		}
	}
	return err
}
