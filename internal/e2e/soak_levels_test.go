//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"
)

// soakLevel is a figure that has to come back, to no more than slack above where it was.
type soakLevel struct {
	name         string
	value, slack int64
}

const soakMiB = 1 << 20

// steadyStorage returns the levels once those that have no slack stand still.
func (s *soak) steadyStorage() (levels []soakLevel) {
	steady := soakPoll(3*time.Second, func() bool {
		before := levels
		levels = s.storageLevels()
		return slices.EqualFunc(before, levels, func(a, b soakLevel) bool { return a.slack > 0 || a == b })
	})
	if !steady {
		s.t.Fatalf("storage keeps changing with no client: %v", levels)
	}
	return levels
}

func (s *soak) awaitLevels(when string, before []soakLevel, measure func() []soakLevel) {
	var table strings.Builder
	back := soakPoll(3*time.Second, func() (back bool) {
		table.Reset()
		back = true
		for i, now := range measure() {
			verdict := ""
			if now.value > before[i].value+now.slack {
				verdict, back = "  TOO HIGH", false
			}
			fmt.Fprintf(&table, "\n%-44s %10d, was %10d, may be %10d more%s", now.name, now.value, before[i].value, now.slack, verdict)
		}
		return back
	})
	if s.t.Logf("%s:%s", when, &table); !back {
		for _, n := range s.nodes {
			s.logHoldings(n)
		}
		s.t.Errorf("%s: not all is back at its level", when)
	}
}

func (s *soak) logLevels(when string, levels ...[]soakLevel) {
	var table strings.Builder
	for _, level := range slices.Concat(levels...) {
		fmt.Fprintf(&table, "\n%-44s %10d", level.name, level.value)
	}
	s.t.Logf("%s:%s", when, &table)
}

func (s *soak) storageLevels() []soakLevel {
	var disk int64
	for _, b := range s.brokers {
		disk = max(disk, soakSize(b.DataDir(), soakCluster+".*/*.log"))
	}
	primary := s.redis[0]
	keys, _ := primary.Do("KEYS", "*").([]any)
	var fields, memory int64
	for _, key := range keys {
		count, _ := primary.Do("HLEN", fmt.Sprint(key)).(int64)
		size, _ := primary.Do("MEMORY", "USAGE", fmt.Sprint(key), "SAMPLES", "0").(int64)
		fields, memory = fields+count, memory+size
	}
	return append(s.kafkaLevels(),
		soakLevel{"Kafka: bytes on the fullest disk", disk, 16 * soakMiB},
		// Each of the integration's streams gets two fields when it is first trimmed.
		soakLevel{"Redis: keys", int64(len(keys)), soakPartitions},
		soakLevel{"Redis: fields in those", fields, 2 * soakPartitions},
		soakLevel{"Redis: bytes in those", memory, 32 << 10},
	)
}

// kafkaLevels counts what Kafka has been asked to keep.
func (s *soak) kafkaLevels() (levels []soakLevel) {
	s.askKafka(func(client sarama.Client) error {
		topics, err := client.Topics()
		if err != nil {
			return err
		}
		var untrimmed int64
		live := map[string]int64{}
		for _, topic := range topics {
			partitions, err := client.Partitions(topic)
			for _, partition := range partitions {
				var start, end, keys int64
				if start, err = client.GetOffset(topic, partition, sarama.OffsetOldest); err == nil {
					end, err = client.GetOffset(topic, partition, sarama.OffsetNewest)
				}
				if table, compacted := strings.CutPrefix(topic, soakCluster+".table."); err == nil && compacted {
					keys, err = soakLiveKeys(client, topic, partition, start, end)
					live[table] += keys
				} else {
					untrimmed += end - start
				}
				if err != nil {
					break
				}
			}
			if err != nil {
				return err
			}
		}
		levels = []soakLevel{
			{"Kafka: topics", int64(len(topics)), 0},
			{"Kafka: records that are not trimmed", untrimmed, 50},
		}
		for _, table := range []soakLevel{
			{name: "sessions"},
			{name: "routes"},
			{name: "wills"},
			{name: "retained"},
			{name: "claims"},
			{name: "members"},
			{name: "meta"},
			{name: "cursors"},
			{name: "settings", slack: 1}, // the latest recheck
		} {
			levels = append(levels, soakLevel{"Kafka: keys in " + table.name, live[table.name], table.slack})
		}
		return nil
	})
	return levels
}

// soakChronicle matches the settings that grow for longer than a soak lasts: a week's
// figures, and the operators' last 10,000 changes.
var soakChronicle = regexp.MustCompile(`^(history|audit)/`)

// soakLiveKeys counts those that compaction will leave. It never removes the last record.
func soakLiveKeys(client sarama.Client, topic string, partition int32, start, end int64) (int64, error) {
	if start == end {
		return 0, nil
	}
	consumer, err := sarama.NewConsumerFromClient(client)
	if err != nil {
		return 0, err
	}
	records, err := consumer.ConsumePartition(topic, partition, start)
	if err != nil {
		return 0, err
	}
	defer records.AsyncClose()
	for live := map[string]bool{}; ; {
		select {
		case record := <-records.Messages():
			key := string(record.Key)
			if live[key] = true; len(record.Value) == 0 || soakChronicle.MatchString(key) {
				delete(live, key)
			}
			if record.Offset >= end-1 {
				return int64(len(live)), nil
			}
		case <-time.After(10 * time.Second):
			return 0, fmt.Errorf("reading %s is stuck", topic)
		}
	}
}

// soakSize adds up the files under dir that match pattern, or all if it is empty.
func soakSize(dir, pattern string) (size int64) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if matches, _ := filepath.Match(pattern, path); err == nil && (matches || pattern == "") {
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() { // files come and go
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
