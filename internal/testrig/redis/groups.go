package redis

import (
	"fmt"
	"strconv"
	"testing"
)

// MasterName is what Sentinels call the primary that they watch.
const MasterName = "weir"

// StartReplica returns once a new server has a copy of s and confirms its writes.
func (s *Server) StartReplica(lines ...string) *Server {
	s.t.Helper()
	replica := Start(s.t, append([]string{"replicaof 127.0.0.1 " + s.port}, lines...)...)
	s.AwaitAnswer(fmt.Sprintf("port=%s,state=online", replica.port), "INFO", "replication")
	return replica
}

// StartSentinel returns a Sentinel that watches s. It promotes a replica only after
// half a minute of silence, which no busy machine causes, until it is told to Hurry.
func (s *Server) StartSentinel(lines ...string) *Server {
	s.t.Helper()
	sentinel := newServer(s.t)
	lines = append([]string{
		"dir " + strconv.Quote(sentinel.Dir),
		fmt.Sprintf("sentinel monitor %s 127.0.0.1 %s 1", MasterName, s.port),
		"sentinel down-after-milliseconds " + MasterName + " 30000",
		"sentinel failover-timeout " + MasterName + " 3000",
	}, lines...)
	sentinel.arguments = []string{configure(s.t, sentinel.port, lines, sentinel.Dir), "--sentinel"}
	sentinel.ready = "+monitor"
	sentinel.launch()
	return sentinel
}

// Hurry makes a Sentinel take a second of silence for a death.
func (s *Server) Hurry() {
	s.t.Helper()
	s.Do("SENTINEL", "SET", MasterName, "down-after-milliseconds", "1000")
}

// StartCluster returns the primaries of a Redis Cluster, which share its slots
// evenly, once all of them serve it.
func StartCluster(t testing.TB, primaries int, lines ...string) []*Server {
	t.Helper()
	const slots = 16384
	servers := make([]*Server, primaries)
	for i := range servers {
		bus := freePort(t)
		s := Start(t, append([]string{"cluster-enabled yes", "cluster-port " + bus}, lines...)...)
		s.Do("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
		s.Do("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i*slots/primaries), strconv.Itoa((i+1)*slots/primaries-1))
		for _, earlier := range servers[:i] {
			earlier.Do("CLUSTER", "MEET", "127.0.0.1", s.port, bus)
		}
		servers[i] = s
	}
	for _, s := range servers {
		s.AwaitAnswer("cluster_state:ok", "CLUSTER", "INFO")
	}
	return servers
}
