package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// A call fails after patience, plus the time that its bytes take at slowestRate.
	patience    = 3 * time.Second
	slowestRate = 8 << 20
)

// step is a script, or a plain read of one of a bucket's hashes.
type step struct {
	bucket int
	script *script
	// command and key are set for a plain read.
	command, key string
	args         []string
	// bytes is about how much it sends or fetches.
	bytes int

	answer rueidis.RedisMessage
}

func (s *Store) build(b rueidis.Builder, st *step, withSource bool) rueidis.Completed {
	// Blocking leaves the time limit to the context.
	if st.script == nil {
		return b.Arbitrary(st.command).Keys(st.key).Args(st.args...).Blocking()
	}
	command, script := "EVALSHA", st.script.digest
	if withSource {
		command, script = "EVAL", st.script.source
	}
	keys := &s.buckets[st.bucket]
	return b.Arbitrary(command, script, "2").Keys(keys.boxes, keys.data).Args(st.args...).Blocking()
}

// run takes steps in any order and sets their answers. After an error they are
// not to be looked at.
func (s *Store) run(ctx context.Context, steps ...*step) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	shares := map[rueidis.Client][]*step{}
	for _, st := range steps {
		primary, err := s.primaryOf(ctx, st.bucket)
		if err != nil {
			return err
		}
		shares[primary] = append(shares[primary], st)
	}
	// The client heeds a deadline, but not always a cancellation.
	outcomes := make(chan error, len(shares))
	for primary, share := range shares {
		go s.exchange(ctx, primary, share, outcomes)
	}
	var err error
	for range shares {
		select {
		case outcome := <-outcomes:
			err = cmp.Or(err, outcome)
		case <-ctx.Done():
			return failure(ctx.Err())
		}
	}
	if err != nil {
		s.routes.forget()
	}
	return failure(err)
}

// exchange takes one primary's steps, on one connection.
func (s *Store) exchange(ctx context.Context, primary rueidis.Client, steps []*step, outcome chan<- error) {
	bytes := 0
	for _, st := range steps {
		bytes += st.bytes
	}
	limit := patience + time.Duration(bytes/slowestRate)*time.Second
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	conn, release := primary.Dedicate()
	err := s.converse(limited, conn, steps)
	release()
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		// Callers must not take it for the end of their own context.
		err = fmt.Errorf("no answer within %v", limit)
	}
	outcome <- err
}

func (s *Store) converse(ctx context.Context, conn rueidis.DedicatedClient, steps []*step) error {
	var expected [bucketCount]uint64
	for i := range expected {
		expected[i] = s.buckets[i].writes.Load()
	}
	// Plain reads fetch only what a script has named, or serve as estimates.
	var proof *replication
	if i := slices.IndexFunc(steps, func(st *step) bool { return st.script != nil }); i >= 0 {
		proof = s.newReplication(steps[i].bucket)
	}
	for pending, reload := steps, false; len(pending) > 0 || proof.pending(); reload = true {
		commands := make([]rueidis.Completed, len(pending), len(pending)+3)
		for i, st := range pending {
			commands[i] = s.build(conn.B(), st, reload && (i == 0 || pending[i-1].script != st.script))
		}
		answers := conn.DoMulti(ctx, proof.ask(conn.B(), commands, reload)...)

		var unknown []*step
		for i, st := range pending {
			var err error
			if st.answer, err = answers[i].ToMessage(); lacksScript(err) {
				unknown = append(unknown, st)
			} else if err != nil && !rueidis.IsRedisNil(err) {
				return classify(err)
			}
		}
		if err := proof.hear(answers[len(pending):]); err != nil {
			return err
		}
		pending = unknown
	}
	return s.unwrap(steps, &expected)
}

// unwrap takes the counts of writes off the scripts' answers.
func (s *Store) unwrap(steps []*step, expected *[bucketCount]uint64) error {
	for _, st := range steps {
		if st.script == nil {
			continue
		}
		parts, err := st.answer.ToArray()
		if err != nil || len(parts) != 3 {
			return cmp.Or(err, errors.New("a script gave a strange answer"))
		}
		before, _ := parts[0].AsInt64()
		after, _ := parts[1].AsInt64()
		s.noteWrites(st.bucket, expected[st.bucket], uint64(before), uint64(after))
		st.answer = parts[2]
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

func lacksScript(err error) bool {
	refusal, ok := rueidis.IsRedisErr(err)
	return ok && refusal.IsNoScript()
}

// classify looks at the code that Redis errors start with.
func classify(err error) error {
	if refusal, ok := rueidis.IsRedisErr(err); ok {
		if code, _, _ := strings.Cut(refusal.Error(), " "); code == "DAMAGED" {
			return fmt.Errorf("%w: %w", storage.ErrCorrupt, err)
		}
	}
	return err
}

// bytesOf returns a string in an answer, or nil.
func bytesOf(answer rueidis.RedisMessage) []byte {
	data, _ := answer.AsBytes()
	return data
}
