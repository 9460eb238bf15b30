package redis

import (
	"fmt"
	"net"
	"strconv"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/mosquitto"
	rig "github.com/weirmq/weir/internal/testrig/redis"
)

func TestNothingCountsUntilEveryReplicaHasIt(t *testing.T) {
	t.Parallel()
	primary := rig.Start(t)
	s, m := open(t, hasty(at(primary.Addr))), newMailbox()
	// The Store has to notice them by itself.
	first, second := primary.StartReplica(), primary.StartReplica()
	addSoon(t, s, m, newEntries(1, 1, 10))

	second.Do("CLIENT", "PAUSE", "600000", "WRITE")
	_, err := tryAdd(t, s, m, newEntries(2, 1, 10))
	wantError(t, err, "Redis", "replicas", second.Addr)
	outcomes := make(chan error)
	go func() {
		_, err := tryAdd(t, s, m, newEntries(2, 1, 10))
		outcomes <- err
	}()
	go func() {
		_, _, err := s.Read(t.Context(), m, 0, 10, 1000)
		outcomes <- err
	}()
	wantError(t, <-outcomes, "Redis")
	wantError(t, <-outcomes, "Redis")

	second.Kill()
	addSoon(t, s, m, newEntries(2, 1, 10))
	wantEntries(t, s, m, 0, 2)

	primary.Do("CONFIG", "SET", "min-replicas-to-write", "1")
	first.Kill()
	primary.AwaitAnswer("connected_slaves:0", "INFO", "replication")
	_, err = tryAdd(t, s, m, newEntries(3, 1, 10))
	wantError(t, err, "NOREPLICAS")
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	secured := []string{"user weir on >secret " + leastRights}
	primary := rig.Start(t, secured...)
	primary.StartReplica(secured...)
	sentinel := primary.StartSentinel("user watcher on >hidden &* +@all")
	sentinel.AwaitAnswer("master-link-status:ok", "SENTINEL", "REPLICAS", rig.MasterName)
	o := Options{
		Addresses: []string{sentinel.Addr}, Prefix: "weir", Username: "weir", Password: "secret",
		SentinelMaster: rig.MasterName, SentinelUsername: "watcher", SentinelPassword: "wrong",
	}
	wantRefusal(t, o, "Sentinel", "WRONGPASS")
	o.SentinelPassword = "hidden"
	log := watch(&o)
	s, m := open(t, o), newMailbox()
	for position := range 20 {
		addSoon(t, s, m, newEntries(position+1, 1, 10))
	}
	primary.Kill()
	sentinel.Hurry()
	addSoon(t, s, m, newEntries(20, 2, 10))
	wantEntries(t, s, m, 0, 21)
	log.want(t, lossReport, 0)
}

func TestClusterSpreadsMovesAndFailsOver(t *testing.T) {
	t.Parallel()
	servers := rig.StartCluster(t, 3, "maxmemory 100mb")
	o := at(servers[1].Addr)
	log := watch(&o)
	s := open(t, o)
	if capacity, err := s.Capacity(t.Context()); capacity != 300<<20 || err != nil {
		t.Fatalf("Capacity is %d, %v", capacity, err)
	}
	for _, server := range servers {
		if buckets := server.Do("DBSIZE").(int64); buckets < DefaultBuckets/3 {
			t.Fatalf("a primary has %d buckets", buckets)
		}
	}
	var m storage.Mailbox
	for m = newMailbox(); s.bucketOf(m.ID) != 0; {
		m = newMailbox()
	}
	addSoon(t, s, m, newEntries(1, 1, 1000))

	from, to, keys := servers[0], servers[2], &s.buckets[0]
	slot, target := fmt.Sprint(from.Do("CLUSTER", "KEYSLOT", keys.boxes)), to.Do("CLUSTER", "MYID").(string)
	host, port, _ := net.SplitHostPort(to.Addr)
	to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", from.Do("CLUSTER", "MYID").(string))
	from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", target)
	from.Do("MIGRATE", host, port, "", "0", "10000", "KEYS", keys.boxes, keys.data)
	to.Do("CLUSTER", "SETSLOT", slot, "NODE", target)
	from.Do("CLUSTER", "SETSLOT", slot, "NODE", target)
	addSoon(t, s, m, newEntries(2, 1, 1000))

	bus := strconv.Itoa(mosquitto.FreePort(t))
	replica := rig.Start(t, "cluster-enabled yes", "cluster-port "+bus)
	host, port, _ = net.SplitHostPort(replica.Addr)
	to.Do("CLUSTER", "MEET", host, port, bus)
	replica.AwaitAnswer(target, "CLUSTER", "NODES")
	replica.Do("CLUSTER", "REPLICATE", target)
	to.AwaitAnswer("state=online", "INFO", "replication")
	for _, server := range append(servers, replica) {
		server.AwaitAnswer("slave "+target, "CLUSTER", "NODES")
		server.AwaitAnswer("connected "+slot+" ", "CLUSTER", "NODES")
		server.AwaitAnswer("cluster_state:ok", "CLUSTER", "INFO")
	}
	addSoon(t, s, m, newEntries(3, 1, 1000))
	// Only now may two seconds of silence pass for a death.
	for _, server := range append(servers, replica) {
		server.Do("CONFIG", "SET", "cluster-node-timeout", "2000")
	}
	to.Kill()
	addSoon(t, s, m, newEntries(3, 2, 1000))
	wantEntries(t, s, m, 0, 4)
	log.want(t, lossReport, 0)
}
