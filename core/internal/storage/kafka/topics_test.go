package kafka

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage"
	testkafka "github.com/weirmq/weir/internal/testrig/kafka"
)

// onSharedKafka runs cases on one cluster, since topics are slow to create.
func onSharedKafka(t *testing.T, cases map[string]func(*testing.T, *testCluster)) {
	t.Parallel()
	c := newTestCluster(t, testkafka.Shared(t))
	for name, run := range cases {
		t.Run(name, func(t *testing.T) { run(t, c) })
	}
}

func TestTopics(t *testing.T) {
	onSharedKafka(t, map[string]func(*testing.T, *testCluster){
		"added partitions are ignored":               addedPartitions,
		"the largest record fits, on old topics too": largestRecord,
		"a long Append is split in order":            longAppend,
		"a forgotten sequence begins a new epoch":    forgottenSequence,
		"a topic that is created again is another":   recreatedTopic,
		"trimmed offsets are reported":               trimmedOffsets,
		"a foreign record is passed over":            foreignRecord,
		"bad arguments are refused":                  badArguments,
	})
}

func addedPartitions(t *testing.T, c *testCluster) {
	s := c.open(t)
	openLog(t, s, "grown")
	for key := range 20 {
		must(t, put(t.Context(), s, storage.Sessions, strconv.Itoa(key), "old"))
	}
	for _, name := range []string{"grown", "table.sessions"} {
		must(t, c.admin.CreatePartitions(c.name+"."+name, 5, nil, false))
		eventually(t, "the topic has grown", func() bool {
			found, err := s.cluster.find(t.Context(), c.name+"."+name)
			return err == nil && len(found.Partitions) == 5
		})
	}
	later := c.open(t)
	if partitions, err := later.Log().Open(t.Context(), "grown", 5); err != nil || len(partitions) != 1 {
		t.Fatalf("got %d partitions and %v", len(partitions), err)
	}
	for key := range 20 {
		must(t, put(t.Context(), later, storage.Sessions, strconv.Itoa(key), "new"))
		wantEqual(t, []string{get(t, s, storage.Sessions, strconv.Itoa(key))}, "new")
	}
}

func largestRecord(t *testing.T, _ *testCluster) {
	const size = 16<<20 + 256<<10
	c := newTestCluster(t, testkafka.Shared(t))
	small := c.open(t, func(o *Options) { o.MaxRecordBytes = 1000 })
	reader := openLog(t, small, "large")
	s := c.open(t, func(o *Options) { o.MaxRecordBytes = size })
	p, text, key := openLog(t, s, "large"), strings.Repeat("x", size), strings.Repeat("k", maxKey)

	// The broker learns of the raised limit a moment after the controller.
	eventually(t, "the record is taken", func() bool { return appendText(t.Context(), p, text) == nil })
	eventually(t, "the value is taken", func() bool { return put(t.Context(), s, storage.Retained, key, text) == nil })
	wantEqual(t, texts(t, reader, 0), text)
	wantEqual(t, []string{get(t, small, storage.Retained, key)}, text)
	wantError(t, appendText(t.Context(), p, text+"x"), "Kafka", p.topic.name, strconv.Itoa(size))
}

func longAppend(t *testing.T, c *testCluster) {
	p := openLog(t, c.open(t), "long")
	var records [][]byte
	var want []string
	for i := range 3000 {
		want = append(want, strconv.Itoa(i)+strings.Repeat(".", 1000))
		records = append(records, []byte(want[i]))
	}
	_, err := p.Append(t.Context(), records)
	must(t, err)
	wantEqual(t, texts(t, p, 0), want...)
}

func forgottenSequence(t *testing.T, c *testCluster) {
	p := openLog(t, c.open(t), "forgotten")
	must(t, appendText(t.Context(), p, "a"))
	p.producer.sequence += 10 // as if Kafka had lost the last batches
	must(t, appendText(t.Context(), p, "b"))
	must(t, appendText(t.Context(), p, "c"))
	wantEqual(t, texts(t, p, 0), "a", "b", "c")
}

func recreatedTopic(t *testing.T, c *testCluster) {
	s, other := c.open(t), c.open(t)
	old := openLog(t, s, "again")
	must(t, appendText(t.Context(), old, "first"))
	must(t, other.Log().Remove(t.Context(), "again"))
	must(t, appendText(t.Context(), openLog(t, other, "again"), "second"))

	must(t, old.Trim(t.Context(), 1))
	s.trimmer.trim(t.Context(), longPatience)
	fresh := openLog(t, s, "again")
	if err := appendText(t.Context(), old, "stale"); !errors.Is(err, errRemoved) {
		t.Fatalf("appending to the deleted topic gave %v", err)
	}
	must(t, appendText(t.Context(), fresh, "third"))
	wantEqual(t, texts(t, fresh, 0), "second", "third")
}

func trimmedOffsets(t *testing.T, c *testCluster) {
	s := c.open(t)
	p := openLog(t, s, "trimmed")
	for _, text := range []string{"a", "b", "c"} {
		must(t, appendText(t.Context(), p, text))
	}
	lostUpTo := func(p *partition, next uint64) func() bool {
		return func() bool {
			_, _, err := p.Read(t.Context(), 0, 100)
			lost, _ := errors.AsType[*storage.LostError](err)
			return lost != nil && lost.From == 0 && lost.Next == next && strings.Contains(lost.Where, p.topic.name)
		}
	}
	must(t, p.Trim(t.Context(), 1))
	eventually(t, "the first is trimmed", lostUpTo(p, 1))
	wantEqual(t, texts(t, p, 1), "b", "c")
	if _, _, err := p.Read(t.Context(), 100, 100); !errors.Is(err, errBeyondEnd) {
		t.Errorf("reading beyond the end gave %v", err)
	}

	must(t, p.Trim(t.Context(), 100))
	must(t, s.Close())
	eventually(t, "the last Trim is done", lostUpTo(openLog(t, c.open(t), "trimmed"), 3))
}

func foreignRecord(t *testing.T, c *testCluster) {
	var logged journal
	s := c.open(t, logged.attach)
	p := s.table.spaces[storage.Cursors].topic.partitions[0]
	_, err := p.append(t.Context(), []sarama.Record{
		{Key: make([]byte, maxKey+1), Value: []byte("too long")},
		{Key: []byte("next"), Value: []byte("kept")},
	})
	must(t, err)
	wantEqual(t, []string{get(t, s, storage.Cursors, "next")}, "kept")
	if logged.count("passed over") != 1 {
		t.Error("the record was not reported once")
	}
}

func badArguments(t *testing.T, c *testCluster) {
	s, ctx := c.open(t), t.Context()
	_, err := s.Log().Open(ctx, "table.meta", 1)
	wantError(t, err, "log name")
	wantError(t, s.Log().Remove(ctx, "table.meta"), "log name")
	_, err = s.Log().Open(ctx, "none", 0)
	wantError(t, err, "partitions")
	wantError(t, appendText(ctx, openLog(t, s, "empty"), ""), "a record has")
	wantError(t, put(ctx, s, storage.Routes, "", "value"), "a key has")
	wantError(t, put(ctx, s, 99, "key", "value"), "no space 99")
	wantError(t, s.Fence(ctx, 0), "no Kafka writer")

	must(t, s.Close())
	for _, err := range []error{put(ctx, s, storage.Routes, "key", "value"), s.Table().CatchUp(ctx, storage.Routes)} {
		if !errors.Is(err, errClosed) {
			t.Errorf("a call after Close gave %v", err)
		}
	}
}

func TestATableTopicThatIsCreatedAgainEndsTheNodesThatKnewIt(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, testkafka.Shared(t))
	s := c.open(t)
	must(t, put(t.Context(), s, storage.Routes, "key", "old"))
	wantEqual(t, []string{get(t, s, storage.Routes, "key")}, "old")
	must(t, c.admin.DeleteTopic(c.name+".table.routes"))
	eventually(t, "the topic is gone", func() bool {
		_, err := s.cluster.find(t.Context(), c.name+".table.routes")
		return errors.Is(err, errRemoved)
	})

	var logged journal
	wantEqual(t, []string{get(t, c.open(t, logged.attach), storage.Routes, "key")}, "")
	if logged.count("created empty") != 1 {
		t.Error("the missing topic was not reported")
	}
	eventually(t, "the first node gives up its view", func() bool {
		_, err := s.Table().Get(t.Context(), storage.Routes, "key")
		return errors.Is(err, storage.ErrFenced)
	})
}
