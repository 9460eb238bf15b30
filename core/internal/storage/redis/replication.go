package redis

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/redis/rueidis"
)

// waitSlice is how long WAIT goes on before the replicas are counted again.
const waitSlice = 250 * time.Millisecond

// replication finds out, on the connection that ran some scripts, when every
// replica has what those wrote or saw. A nil one asks nothing.
//
// WAIT covers only a connection's own writes, so a write of no consequence goes
// before it. Otherwise a repeat that changes nothing would be confirmed before
// the first attempt is safe, and a Read could deliver an entry that a failover
// takes back. That write also fails if min-replicas-to-write is no longer met.
//
// The replicas that count are those that the primary has online after the WAIT.
// One that has gone holds nothing up; one that is silent makes calls fail until
// the primary drops it.
type replication struct {
	store    *Store
	bucket   int
	replicas int64
	done     bool
	deadline time.Time
}

func (s *Store) newReplication(bucket int) *replication {
	return &replication{store: s, bucket: bucket, replicas: s.buckets[bucket].replicas.Load()}
}

func (r *replication) pending() bool { return r != nil && !r.done }

func (r *replication) ask(b rueidis.Builder, commands []rueidis.Completed, withSource bool) []rueidis.Completed {
	if r == nil {
		return commands
	}
	if r.replicas > 0 {
		commands = append(commands,
			r.store.build(b, []*step{{bucket: r.bucket, script: touchScript}}, withSource),
			b.Wait().Numreplicas(r.replicas).Timeout(waitSlice.Milliseconds()).Build())
	}
	return append(commands, b.Role().Build())
}

func (r *replication) hear(answers []rueidis.RedisResult) error {
	if r == nil {
		return nil
	}
	r.done = false
	var confirmed int64
	if r.replicas > 0 {
		var err error
		confirmed, err = answers[1].AsInt64()
		if err = cmp.Or(answers[0].Error(), err); lacksScript(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	online, err := parseRole(answers[len(answers)-1])
	if err != nil {
		return err
	}
	// Without the first test, one that confirmed and left could stand in for another.
	r.done = confirmed >= r.replicas && r.replicas >= int64(len(online))
	r.replicas = int64(len(online))
	r.store.buckets[r.bucket].replicas.Store(r.replicas)
	switch {
	case r.done:
	case r.deadline.IsZero():
		r.deadline = time.Now().Add(r.store.patience - 3*waitSlice)
	case time.Now().After(r.deadline):
		return fmt.Errorf("only %d of the replicas %q have confirmed a write", confirmed, online)
	}
	return nil
}

// parseRole returns the addresses of a primary's online replicas.
func parseRole(answer rueidis.RedisResult) (replicas []string, err error) {
	role, err := answer.ToArray()
	if err != nil {
		return nil, err
	}
	if len(role) < 3 || string(bytesOf(role[0])) != "master" {
		return nil, errors.New("the server is no longer the primary")
	}
	list, err := role[2].ToArray()
	for _, replica := range list {
		parts, err := replica.AsStrSlice()
		if err != nil || len(parts) < 2 {
			return nil, cmp.Or(err, errors.New("ROLE gave a strange answer"))
		}
		replicas = append(replicas, net.JoinHostPort(parts[0], parts[1]))
	}
	return replicas, err
}
