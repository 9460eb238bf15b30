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
	// A call fails after usualPatience, plus the time that its bytes take at slowestRate.
	usualPatience = 3 * time.Second
	slowestRate   = 8 << 20
)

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
	limit := s.patience + time.Duration(bytes/slowestRate)*time.Second
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var err error
	// Dedicate takes no context, so calls that were given up would pile up in it.
	select {
	case s.places <- struct{}{}:
		conn, release := primary.Dedicate()
		err = s.converse(limited, conn, steps)
		release()
		<-s.places
	case <-limited.Done():
		err = limited.Err()
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		// Callers must not take it for the end of their own context.
		err = fmt.Errorf("no answer within %v", limit)
	}
	outcome <- err
}

func (s *Store) converse(ctx context.Context, conn rueidis.DedicatedClient, steps []*step) error {
	for _, st := range steps {
		st.expected = s.buckets[st.bucket].writes.Load()
	}
	// Plain reads fetch only what a script has named, or serve as estimates.
	var proof *replication
	if i := slices.IndexFunc(steps, func(st *step) bool { return st.script != nil }); i >= 0 {
		proof = s.newReplication(steps[i].bucket)
	}
	requests := s.bundle(steps)
	for pending, reload := requests, false; len(pending) > 0 || proof.pending(); reload = true {
		commands := make([]rueidis.Completed, len(pending), len(pending)+3)
		for i, r := range pending {
			commands[i] = s.build(conn.B(), r.steps, reload && (i == 0 || pending[i-1].steps[0].script != r.steps[0].script))
		}
		answers := conn.DoMulti(ctx, proof.ask(conn.B(), commands, reload)...)

		var unknown []*request
		for i, r := range pending {
			var err error
			if r.answer, err = answers[i].ToMessage(); lacksScript(err) {
				unknown = append(unknown, r)
			} else if err != nil && !rueidis.IsRedisNil(err) {
				return classify(err)
			}
		}
		if err := proof.hear(answers[len(pending):]); err != nil {
			return err
		}
		pending = unknown
	}
	for _, r := range requests {
		if err := s.unbundle(r); err != nil {
			return err
		}
	}
	return nil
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
