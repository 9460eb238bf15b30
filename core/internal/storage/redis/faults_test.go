package redis

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
	rig "github.com/weirmq/weir/internal/testrig/redis"
)

const lossReport = "Redis has lost writes"

func TestARestartLosesNothingAndNeedsNoHelp(t *testing.T) {
	t.Parallel()
	server := rig.Start(t)
	o := at(server.Addr)
	log := watch(&o)
	s, m := open(t, o), newMailbox()
	add(t, s, m, newEntries(1, 2, 10))
	_, err := s.Load(t.Context(), m, 7)
	check(t, err)

	server.Kill()
	_, err = tryAdd(t, s, m, newEntries(3, 1, 10))
	wantError(t, err, "Redis")
	server.Restart()
	if added := addSoon(t, s, m, newEntries(2, 2, 10)); added.Epoch != 7 {
		t.Fatalf("the fence is at %d", added.Epoch)
	}
	wantEntries(t, s, m, 0, 3)
	log.want(t, lossReport, 0)
}

func TestSeqsKeepRisingAfterLostWrites(t *testing.T) {
	t.Parallel()
	for name, snapshot := range map[string]bool{"empty": false, "from a snapshot": true} {
		t.Run(name, func(t *testing.T) {
			server := rig.Start(t, "appendonly no")
			o := at(server.Addr)
			log := watch(&o)
			s, m := open(t, o), newMailbox()
			add(t, s, m, newEntries(1, 2, 10))
			if snapshot {
				server.Do("SAVE")
			}
			place := add(t, s, m, newEntries(3, 50, 10)).End

			server.Restart()
			added := addSoon(t, s, m, newEntries(53, 1, 10))
			if added.Start > place || added.Entries[0].Seq < place {
				t.Fatalf("a reader at %d is pushed Seq %d, from %d", place, added.Entries[0].Seq, added.Start)
			}
			save(t, s, storage.Progress{Mailbox: m, Next: place})
			wantEntries(t, s, m, 0, 1)
			log.want(t, lossReport, 1)
		})
	}
}

func TestOutOfMemoryRefusesOnlyAppend(t *testing.T) {
	t.Parallel()
	server := rig.Start(t)
	s, m := open(t, at(server.Addr)), newMailbox()
	added := add(t, s, m, newEntries(1, 4, 1000))
	server.Do("CONFIG", "SET", "maxmemory", "1")

	_, err := tryAdd(t, s, m, newEntries(5, 1, 1000))
	wantError(t, err, "Redis", "OOM")
	_, err = s.Load(t.Context(), m, 2)
	check(t, err)
	save(t, s, storage.Progress{Mailbox: m, Epoch: 2, Next: added.Entries[1].Seq})
	if dropped, err := s.Shed(t.Context(), m, storage.Shedding{WaitingBytes: 1}); dropped != 1 || err != nil || add(t, s, m, nil).Epoch != 2 {
		t.Fatalf("Shed dropped %d, %v", dropped, err)
	}
	wantEntries(t, s, m, 0, 2)
	check(t, s.Delete(t.Context(), m))
	wantNothingLeft(t, server, s)
}

func TestASilentRedisFailsCalls(t *testing.T) {
	t.Parallel()
	server := rig.Start(t)
	s, m := open(t, hasty(at(server.Addr))), newMailbox()
	server.Do("CLIENT", "PAUSE", "600000", "WRITE")
	_, err := tryAdd(t, s, m, newEntries(1, 1, 10))
	wantError(t, err, "Redis", "no answer")

	server.AwaitAnswer("blocked_clients:0", "INFO", "clients")
	ctx, cancel := context.WithCancel(t.Context())
	outcome := make(chan error)
	go func() { outcome <- s.Delete(ctx, m) }()
	server.AwaitAnswer("blocked_clients:1", "INFO", "clients")
	if cancel(); !errors.Is(<-outcome, context.Canceled) {
		t.Fatal("the call outlived its context")
	}
	server.Do("CLIENT", "UNPAUSE")
	addSoon(t, s, m, newEntries(1, 1, 10))
}

func TestOpenWaitsWhileRedisLoads(t *testing.T) {
	t.Parallel()
	server := rig.Start(t, "enable-debug-command yes", "rdbcompression no", "key-load-delay 20000", "loading-process-events-interval-bytes 1024")
	o, m := at(server.Addr), newMailbox()
	s := open(t, o)
	add(t, s, m, newEntries(1, 1, 10))
	server.Do("DEBUG", "POPULATE", "50", "filler", "2000")

	reloaded := make(chan error, 1)
	go func() {
		reloaded <- s.client.Do(t.Context(), s.client.B().Arbitrary("DEBUG", "RELOAD").Blocking()).Error()
	}()
	for len(reloaded) == 0 && !strings.Contains(fmt.Sprint(server.Do("INFO", "persistence")), "\nloading:1") {
		continue
	}
	wantEntries(t, open(t, o), m, 0, 1)
	check(t, <-reloaded)
}

func TestAFullDiskFailsWritesAndNothingElse(t *testing.T) {
	t.Parallel()
	// No snapshot can take the name of a folder.
	server := rig.Start(t, "save 3600 1", "dbfilename appendonlydir")
	s, m := open(t, at(server.Addr)), newMailbox()
	add(t, s, m, newEntries(1, 1, 10))
	conn, release := s.client.Dedicate()
	// A call without a deadline does to a connection what meeting its keep-alive does.
	check(t, conn.Do(t.Context(), conn.B().Ping().Build()).Error())
	server.Do("BGSAVE")
	server.AwaitAnswer("rdb_last_bgsave_status:err", "INFO", "persistence")
	release()

	_, err := tryAdd(t, s, m, newEntries(2, 1, 10))
	wantError(t, err, "Redis", "MISCONF")
	server.Do("CONFIG", "SET", "save", "")
	add(t, s, m, newEntries(2, 1, 10))
	wantEntries(t, s, m, 0, 2)
}
