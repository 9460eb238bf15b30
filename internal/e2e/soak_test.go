//go:build linux

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/fleet"
)

// soakLoad is some sixty messages and three connections a second.
var soakLoad = fleet.Options{
	Rest: 100 * time.Millisecond, Tick: 20 * time.Millisecond, Calm: 10, LastMessages: 200, Fleeting: true,
	Username: soakUser, Password: soakPassword,
}

// TestSoak is for make soak. It lasts for CLUSTER_TIME, or until it has had each fault.
func TestSoak(t *testing.T) {
	if os.Getenv("CLUSTER_TIME") == "" {
		t.Skip("needs CLUSTER_TIME")
	}
	length, err := time.ParseDuration(os.Getenv("CLUSTER_TIME"))
	if err != nil {
		t.Fatalf("CLUSTER_TIME: %v", err)
	}
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SOAK_SEED"), fmt.Sprint(rand.Uint32())), 10, 64)
	if err != nil {
		t.Fatalf("SOAK_SEED: %v", err)
	}
	t.Logf("SOAK_SEED=%d", seed)
	s := startSoak(t, seed)

	// Storage must get back to where it began. A process may keep the pools and the
	// connections that its first clients needed.
	stored := s.steadyStorage()
	s.withClients(seed+1, func() {
		s.flow(5 * time.Second)
		report, err := s.fleet.Finish()
		if err != nil || len(report.Violations) > 0 {
			t.Fatalf("before any fault: %v\n%v", err, report)
		}
	})
	s.awaitLevels("after the first clients", stored, s.storageLevels)
	running := s.processLevels()
	objects := map[*soakNode]map[string]int64{}
	for _, n := range s.nodes {
		objects[n] = n.objectsByPlace()
	}

	s.withClients(seed, func() {
		s.causeFaults(length)
		s.logLevels("under load", s.storageLevels(), s.processLevels())
		s.fleet.Verify(t)
	})
	s.awaitLevels("storage at the end", stored, s.storageLevels)
	s.awaitLevels("the nodes at the end", running, s.processLevels)
	for _, n := range s.nodes {
		s.logGrowth(n, objects[n])
	}
}

// causeFaults goes through all of them again and again, each time in another order.
// The rolling restart comes early, as it wipes out any leak.
func (s *soak) causeFaults(length time.Duration) {
	began, counts := time.Now(), map[string]int{}
	cause := func(f soakFault) {
		s.flow(2*time.Second + s.upTo(min(length/100, 10*time.Second)))
		s.t.Logf("%v: %s", time.Since(began).Round(time.Second), f.name)
		f.cause(s)
		s.hastenKafka()
		counts[f.name]++
	}
	for round := 0; round == 0 || time.Since(began) < length; round++ {
		for _, i := range s.random.Perm(len(soakFaults)) {
			if !s.rolled && len(counts) == len(soakFaults)/3 {
				cause(soakFault{"a rolling restart", (*soak).roll})
			}
			if round == 0 || time.Since(began) < length {
				cause(soakFaults[i])
			}
		}
	}
	s.t.Logf("the faults of %v: %v", time.Since(began).Round(time.Second), counts)
}

// withClients runs a fleet and passers-by during a call, and then ends their sessions.
func (s *soak) withClients(seed uint64, during func()) {
	s.balancer.Set(nil)
	s.fleet = fleet.StartWith(seed, s.balancer.Dial, soakLoad)
	s.hook.report(s.fleet.Sink("the integration", "#"))
	s.balance()
	func() {
		var passing sync.WaitGroup
		ctx, cancel := context.WithCancel(context.Background())
		defer passing.Wait()
		defer cancel()
		defer s.fleet.Close()
		passing.Go(func() { s.passBy(ctx, &passing, seed) })
		during()
	}()
	if s.t.Failed() {
		s.t.FailNow()
	}
	s.endSessions()
}

// passBy sends clients that come once, so that whatever is kept for a client ID
// adds up. They acknowledge nothing, and their sessions end by themselves.
func (s *soak) passBy(ctx context.Context, passing *sync.WaitGroup, seed uint64) {
	const every, stay, applicationEvery = 500 * time.Millisecond, time.Second, 40
	ticks := time.Tick(every)
	for n := 0; ; n++ {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		conn, err := s.balancer.Dial(ctx)
		if err != nil {
			continue // a fault that matters stops the fleet too
		}
		id := fmt.Sprintf("passer-%d-%d", seed, n)
		if n%applicationEvery == 1 {
			id = "app-" + id
		}
		connect := soakConnect(id, soakUser, soakPassword)
		connect.Properties = connect.Properties.AddNumber(codec.PropSessionExpiry, uint32(n%4))
		subscribe := &codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{
			{Filter: "alarm/#", QoS: 1}, {Filter: "orders/" + id, QoS: 1},
		}}
		if n%8 == 2 {
			subscribe.Subscriptions[0].Filter = "$share/" + id + "/alarm/#"
		}
		_, _ = conn.Write(subscribe.Append(connect.Append(nil, codec.V5), codec.V5))
		passing.Go(func() {
			defer conn.Close()
			select {
			case <-time.After(stay):
			case <-ctx.Done():
			}
		})
	}
}

func soakConnect(id, user, password string) *codec.Connect {
	return &codec.Connect{
		Version: codec.V5, ClientID: id, CleanStart: true,
		HasUsername: true, Username: user, HasPassword: true, Password: []byte(password),
	}
}

// endSessions is an operator who clears up after the fleet.
func (s *soak) endSessions() {
	node := s.nodes[0]
	s.await("no session is left", func() bool {
		var sessions struct {
			Items []struct {
				ClientID string `json:"client_id"`
			}
		}
		node.Call("GET /sessions?limit=1000", "", &sessions)
		for _, session := range sessions.Items {
			if !strings.Contains(session.ClientID, "passer-") {
				node.CallAs(node.Token(), "DELETE /sessions/"+url.PathEscape(session.ClientID), "") // the next list tells
			}
		}
		return len(sessions.Items) == 0
	})
	node.Call("DELETE /retained?filter=%23", "", nil)
}
