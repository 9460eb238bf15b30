package redis

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/redis/rueidis"
)

// A script takes no further mailbox once it has this many mailboxes and runs, or
// bytes. That keeps it to a few milliseconds.
const (
	scriptItems = 1024
	scriptBytes = 4 << 20
)

// step is a script's work on one bucket, or a plain read of one of its hashes.
type step struct {
	bucket int
	script *script
	// command and key are set for a plain read.
	command, key string
	args         []string
	// items and bytes are about how much it sends or fetches.
	items, bytes int

	// expected is the bucket's count of writes from before it was sent.
	expected uint64
	answer   rueidis.RedisMessage
}

// request is the steps that one command takes.
type request struct {
	steps        []*step
	items, bytes int
	answer       rueidis.RedisMessage
}

// bundle lets one call of a script work on several buckets, unless this is a
// Redis Cluster. Starting a script costs as much as several mailboxes do.
func (s *Store) bundle(steps []*step) (requests []*request) {
	together := s.client.Mode() != rueidis.ClientModeCluster
	var last *request
	for _, st := range steps {
		if last == nil || !together || st.script == nil || st.script != last.steps[0].script ||
			last.items+st.items > scriptItems || last.bytes+st.bytes > scriptBytes {
			last = &request{}
			requests = append(requests, last)
		}
		last.steps, last.items, last.bytes = append(last.steps, st), last.items+st.items, last.bytes+st.bytes
	}
	return requests
}

// build marks the command as blocking, which leaves the time limit to the context.
func (s *Store) build(b rueidis.Builder, steps []*step, withSource bool) rueidis.Completed {
	first := steps[0]
	if first.script == nil {
		return b.Arbitrary(first.command).Keys(first.key).Args(first.args...).Blocking()
	}
	name, script := "EVALSHA", first.script.digest
	if withSource {
		name, script = "EVAL", first.script.source
	}
	command := b.Arbitrary(name, script, strconv.Itoa(2*len(steps)))
	for _, st := range steps {
		command = command.Keys(s.buckets[st.bucket].boxes, s.buckets[st.bucket].data)
	}
	var counts []byte
	for _, st := range steps {
		command, counts = command.Args(st.args...), putCount(counts, len(st.args))
	}
	return command.Args(string(counts)).Blocking()
}

// unbundle gives each step its answer.
func (s *Store) unbundle(r *request) error {
	if r.steps[0].script == nil {
		r.steps[0].answer = r.answer
		return nil
	}
	parts, err := r.answer.ToArray()
	if err != nil || len(parts) != 3*len(r.steps) {
		return cmp.Or(err, errors.New("a script gave a strange answer"))
	}
	for i, st := range r.steps {
		before, _ := parts[3*i].AsInt64()
		after, _ := parts[3*i+1].AsInt64()
		s.noteWrites(st.bucket, st.expected, uint64(before), uint64(after))
		st.answer = parts[3*i+2]
	}
	return nil
}

// noteWrites reports a bucket that has had fewer writes than were confirmed.
func (s *Store) noteWrites(bucket int, expected, before, after uint64) {
	const quietSeconds = 10
	writes := &s.buckets[bucket].writes
	if before < expected {
		writes.Store(after)
		if now, last := time.Now().Unix(), s.lossReported.Load(); now-last >= quietSeconds && s.lossReported.CompareAndSwap(last, now) {
			s.log.Error("Redis has lost writes that it had confirmed: persistent sessions may miss messages or get some again",
				"key", s.buckets[bucket].boxes, "writes_confirmed", expected, "writes_found", before)
		}
	}
	for known := writes.Load(); known < after && !writes.CompareAndSwap(known, after); {
		known = writes.Load()
	}
}
