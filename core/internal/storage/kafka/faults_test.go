package kafka

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/certs"
	testkafka "github.com/weirmq/weir/internal/testrig/kafka"
)

// site is a Kafka of this test's own. Nodes reach it directly, or from afar:
// through a proxy, with TLS and SASL.
type site struct {
	*testCluster
	server *testkafka.Server
	proxy  *proxy
	ca     *certs.Cert
	client *certs.Cert
}

func (k *site) afar(o *Options) {
	o.Brokers = []string{k.proxy.listener.Addr().String()}
	o.TLS = k.ca.ClientConfig(k.client)
	o.TLS.DynamicRecordSizingDisabled = true // so that the proxy can tell a large request
	o.SASL = SASL{"plain", "weir", "secret"}
}

func TestOnAKafkaOfItsOwn(t *testing.T) {
	t.Parallel()
	k := &site{proxy: newProxy(t), ca: certs.NewCA(t, "ca")}
	leaf := k.ca.Leaf("kafka")
	k.client = k.ca.Leaf("node")
	k.server = testkafka.Start(t, testkafka.Options{
		CertFile: leaf.CertFile, KeyFile: leaf.KeyFile, ClientCAFile: k.ca.CertFile, Username: "weir", Password: "secret",
		Advertise: k.proxy.listener.Addr().String(),
		Properties: []string{
			"auto.create.topics.enable=true", "producer.id.expiration.ms=1800000", "socket.request.max.bytes=33554432",
			"log.flush.start.offset.checkpoint.interval.ms=200", "log.flush.offset.checkpoint.interval.ms=200",
		},
	})
	go k.proxy.serve(k.server.Brokers[0])
	k.testCluster = newTestCluster(t, k.server.Plain)

	t.Run("logins", k.logins)
	t.Run("the broker's settings are checked", k.brokerSettings)
	t.Run("nothing creates a topic by the way", k.noAutoCreation)
	t.Run("a batch whose answer is lost lands once", k.lostAnswer)
	t.Run("a failed Write lands before the next", k.failedWrite)
	t.Run("a write in flight is fenced", k.fenceInFlight)
	t.Run("damaged batches are passed over", k.damage)
	t.Run("compaction and a restart", k.compactionAndRestart)
}

func (k *site) logins(t *testing.T) {
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		s := k.open(t, k.afar, func(o *Options) { o.SASL.Mechanism = mechanism })
		must(t, put(t.Context(), s, storage.Members, "login", mechanism))
		wantEqual(t, []string{get(t, s, storage.Members, "login")}, mechanism)
		must(t, s.Close())
	}
	wrong := map[string]struct {
		change func(*Options)
		want   string
	}{
		"PLAIN password":        {func(o *Options) { o.SASL.Password = "wrong" }, "username and password"},
		"SCRAM password":        {func(o *Options) { o.SASL = SASL{"scram-sha-512", "weir", "wrong"} }, "username and password"},
		"another CA":            {func(o *Options) { o.TLS = certs.NewCA(t, "other").ClientConfig(k.client) }, "give the CA"},
		"no client certificate": {func(o *Options) { o.TLS = k.ca.ClientConfig(nil) }, "certificate"},
		"no TLS":                {func(o *Options) { o.TLS = nil }, "TLS"},
		"no login":              {func(o *Options) { o.SASL = SASL{} }, "SASL"},
		"needless login":        {func(o *Options) { o.Brokers, o.TLS = k.server.Plain, nil }, "takes no SASL login"},
	}

	done := make(chan struct{})
	for name, c := range wrong {
		go func() { // most take a while to give up
			defer func() { done <- struct{}{} }()
			_, err := k.tryOpen(t, k.afar, hasty, c.change)
			if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() || errors.Is(err, errNoAnswer) { // the machine has stalled
				_, err = k.tryOpen(t, k.afar, c.change)
			}
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s: got %v, want an error that says %q", name, err, c.want)
			}
		}()
	}
	for range wrong {
		<-done
	}
}

func (k *site) brokerSettings(t *testing.T) {
	var logged journal
	_, err := k.tryOpen(t, logged.attach, func(o *Options) { o.MaxRecordBytes = 64 << 20 })
	wantError(t, err, "socket.request.max.bytes")
	if k.open(t, logged.attach); logged.count("setting=producer.id.expiration.ms") != 1 {
		t.Error("a short life for fences was not named")
	}
}

func (k *site) noAutoCreation(t *testing.T) {
	s, other := k.open(t), k.open(t)
	p := openLog(t, s, "removed")
	must(t, other.Log().Remove(t.Context(), "removed"))
	if err := appendText(t.Context(), p, "late"); !errors.Is(err, errRemoved) {
		t.Errorf("appending to a removed log gave %v", err)
	}
	must(t, s.Fence(t.Context(), other.Writer(), "removed"))
	if names, err := s.Logs(t.Context()); err != nil || slices.Contains(names, "removed") {
		t.Errorf("Logs gave %q, %v", names, err)
	}
}

var large = strings.Repeat("x", 2*trapped)

// catch returns once the request that write makes is held by the proxy.
func (k *site) catch(write func() error) (*trap, <-chan error) {
	trap, result := k.proxy.setTrap(), make(chan error, 1)
	go func() { result <- write() }()
	<-trap.caught
	return trap, result
}

func (k *site) lostAnswer(t *testing.T) {
	p := openLog(t, k.open(t, k.afar), "lost-answer")
	trap, result := k.catch(func() error { return appendText(t.Context(), p, large) })
	close(trap.release)
	must(t, <-result)
	must(t, appendText(t.Context(), p, "next"))
	wantEqual(t, texts(t, p, 0), large, "next")
}

func (k *site) failedWrite(t *testing.T) {
	s, near := k.open(t, k.afar, hasty), k.open(t)
	ctx, cancel := context.WithCancel(t.Context())
	trap, result := k.catch(func() error { return put(ctx, s, storage.Sessions, "held", large) })
	if cancel(); !errors.Is(<-result, context.Canceled) {
		t.Fatal("the Write did not end with its context")
	}
	// The request stays held, so this passes only after its batch was sent again.
	eventually(t, "a later Write succeeds", func() bool { return put(t.Context(), s, storage.Claims, "held", "later") == nil })
	wantEqual(t, []string{get(t, near, storage.Sessions, "held")}, large)

	must(t, put(t.Context(), s, storage.Sessions, "held", "newer"))
	close(trap.release)
	<-trap.answered
	wantEqual(t, []string{get(t, near, storage.Sessions, "held")}, "newer")
}

func (k *site) fenceInFlight(t *testing.T) {
	near := k.open(t)
	log := openLog(t, near, "in-flight")
	for _, write := range []func(*Storage, *partition) error{
		func(_ *Storage, p *partition) error { return appendText(t.Context(), p, large) },
		func(s *Storage, _ *partition) error { return put(t.Context(), s, storage.Wills, "in-flight", large) },
	} {
		victim := k.open(t, k.afar)
		p := openLog(t, victim, "in-flight")
		trap, result := k.catch(func() error { return write(victim, p) })
		must(t, near.Fence(t.Context(), victim.Writer(), "in-flight"))
		close(trap.release)
		<-trap.answered
		if err := <-result; !errors.Is(err, storage.ErrFenced) {
			t.Errorf("the write gave %v", err)
		}
		if err := victim.Fence(t.Context(), near.Writer()); !errors.Is(err, storage.ErrFenced) {
			t.Errorf("a Fence by the victim gave %v", err)
		}
	}
	wantEqual(t, texts(t, log, 0))
	wantEqual(t, []string{get(t, near, storage.Wills, "in-flight")}, "")
}

// segments returns the files of a topic's first partition.
func (k *site) segments(t *testing.T, topic string) []string {
	dirs, err := k.admin.DescribeLogDirs([]int32{1})
	must(t, err)
	files, err := filepath.Glob(filepath.Join(dirs[1][0].Path, k.name+"."+topic+"-0", "*.log"))
	must(t, err)
	return files
}

// flip changes a bit of text in a topic's file, and returns how to undo that.
func (k *site) flip(t *testing.T, topic, text string) (undo func()) {
	path := k.segments(t, topic)[0]
	data, err := os.ReadFile(path)
	must(t, err)
	write := func(b byte) {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		must(t, err)
		_, err = file.WriteAt([]byte{b}, int64(bytes.Index(data, []byte(text))))
		must(t, errors.Join(err, file.Close()))
	}
	write(text[0] ^ 1)
	return func() { write(text[0]) }
}

func (k *site) damage(t *testing.T) {
	s := k.open(t)
	p := openLog(t, s, "damaged")
	must(t, appendText(t.Context(), p, "before"))
	_, err := p.Append(t.Context(), [][]byte{[]byte("spoilt"), {1}, {2}})
	must(t, errors.Join(err, appendText(t.Context(), p, "after")))
	for _, key := range []string{"before", "spoilt", "after"} {
		must(t, put(t.Context(), s, storage.Cursors, key, "1"))
	}
	defer k.flip(t, "damaged", "spoilt")()
	defer k.flip(t, "table.cursors", "spoilt")()

	records, next, err := p.Read(t.Context(), 0, 1<<20)
	if err != nil || len(records) != 1 || next != 1 {
		t.Fatalf("reading up to the damage gave %d records, %d, %v", len(records), next, err)
	}
	_, _, err = p.Read(t.Context(), 1, 1<<20)
	if lost, _ := errors.AsType[*storage.LostError](err); lost == nil || lost.From != 1 || lost.Next != 4 {
		t.Fatalf("reading the damage gave %v", err)
	}
	wantEqual(t, texts(t, p, 4), "after")

	var logged journal
	later := k.open(t, logged.attach)
	wantEqual(t, []string{get(t, later, storage.Cursors, "before"), get(t, later, storage.Cursors, "spoilt"), get(t, later, storage.Cursors, "after")}, "1", "", "1")
	if logged.count("damaged records") != 1 {
		t.Error("the damage was not reported once")
	}
}

// compactionAndRestart is one story, because each step takes seconds.
func (k *site) compactionAndRestart(t *testing.T) {
	ctx := t.Context()
	k.set(t, "table.claims", settings{"segment.ms": "100", "delete.retention.ms": "100", "min.cleanable.dirty.ratio": "0.001"})
	s, victim, cutOff := k.open(t), k.open(t), k.open(t, k.afar)
	trimmed, victims := openLog(t, s, "trimmed"), openLog(t, victim, "trimmed")
	k.set(t, "trimmed", settings{"segment.ms": "1"})
	must(t, appendText(ctx, victims, "early"))
	must(t, put(ctx, s, storage.Claims, "kept", "1"))
	must(t, put(ctx, s, storage.Claims, "deleted", "1"))
	wantEqual(t, []string{get(t, cutOff, storage.Claims, "deleted")}, "1")

	k.proxy.setDown(true)
	must(t, put(ctx, s, storage.Claims, "deleted", ""))
	must(t, s.Fence(ctx, victim.Writer(), "trimmed"))
	claims := s.table.spaces[storage.Claims].topic.partitions[0]
	eventually(t, "tombstones and markers are compacted away", func() bool {
		must(t, put(ctx, s, storage.Claims, "beat", "1"))
		return !hasTombstone(t, claims)
	})
	eventually(t, "the segment with the log's marker is deleted", func() bool {
		end, err := trimmed.Append(ctx, [][]byte{{1}})
		must(t, errors.Join(err, trimmed.Trim(ctx, end)))
		s.trimmer.trim(ctx, longPatience)
		return filepath.Base(k.segments(t, "trimmed")[0]) > "00000000000000000002.log"
	})

	k.proxy.setDown(false)
	eventually(t, "the node that missed the deletion gives up", func() bool {
		err := cutOff.Table().CatchUp(ctx, storage.Claims)
		if err == nil {
			t.Fatal("it caught up with a wrong view")
		}
		return errors.Is(err, storage.ErrFenced)
	})

	k.restartUnderWrites(t, k.open(t, hasty))

	fresh := k.open(t)
	wantEqual(t, []string{get(t, fresh, storage.Claims, "kept"), get(t, fresh, storage.Claims, "deleted")}, "1", "")
	if claims.mark(ctx, victim.producerID, 0) == nil {
		t.Error("the fence on a compacted topic is gone")
	}
	// This partition has forgotten the fence, so it is the vouching that fails.
	if err := appendText(ctx, victims, "late"); !errors.Is(err, storage.ErrFenced) {
		t.Errorf("the victim's Append to the trimmed log gave %v", err)
	}
}

func hasTombstone(t *testing.T, p *partition) bool {
	for got := (page{end: 1}); got.next < got.end; {
		var err error
		got, err = p.read(t.Context(), got.next, batchBytes)
		must(t, err)
		for _, record := range got.records {
			if record.Value == nil {
				return true
			}
		}
	}
	return false
}

// restartUnderWrites appends rising numbers, each until it is confirmed.
func (k *site) restartUnderWrites(t *testing.T, s *Storage) {
	p := openLog(t, s, "restart")
	var confirmed, failures atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			if err := appendText(ctx, p, strconv.FormatInt(confirmed.Load(), 10)); err == nil {
				confirmed.Add(1)
			} else if ctx.Err() == nil && strings.Contains(err.Error(), `Kafka topic "`+p.topic.name) {
				failures.Add(1)
			}
		}
	}()
	eventually(t, "writes flow", func() bool { return confirmed.Load() > 50 })
	k.server.Kill()
	eventually(t, "a write fails and names the topic", func() bool { return failures.Load() > 0 })
	k.server.Restart()
	before := confirmed.Load()
	eventually(t, "writes flow again", func() bool { return confirmed.Load() > before+50 })
	stop()
	<-stopped

	all := texts(t, p, 0)
	numbers := slices.Compact(slices.Clone(all))
	for i, number := range numbers {
		if number != strconv.Itoa(i) {
			t.Fatalf("record %d is %q", i, number)
		}
	}
	if len(numbers) < int(confirmed.Load()) || len(all)-len(numbers) > int(failures.Load()) {
		t.Errorf("%d records hold %d numbers, with %d confirmed and %d failures", len(all), len(numbers), confirmed.Load(), failures.Load())
	}
}
