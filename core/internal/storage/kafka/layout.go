package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage"
)

// metaSpace is this package's own: the format, and the logs' partition counts.
const metaSpace storage.Space = 0

// layout has a compacted topic for each space. Its records are the keys and
// values as they are. Partitions beyond these counts are never used.
var layout = [...]struct {
	name       string
	partitions int
	// database is the part of the index that holds the space. Spaces that share
	// one take turns.
	database string
}{
	metaSpace:        {"meta", 1, "cluster"},
	storage.Members:  {"members", 1, "cluster"},
	storage.Cursors:  {"cursors", 1, "cluster"},
	storage.Routes:   {"routes", 1, "routes"},
	storage.Claims:   {"claims", 1, "clients"},
	storage.Sessions: {"sessions", 3, "clients"},
	storage.Wills:    {"wills", 3, "clients"},
	storage.Retained: {"retained", 3, "retained"},
	storage.Settings: {"settings", 1, "settings"},
}

// open checks the format before it touches any other topic.
func (t *table) open(ctx context.Context) error {
	if _, err := t.openSpaces(ctx, metaSpace); err != nil {
		return err
	}
	marked, err := t.followFormat(ctx)
	if err != nil {
		return err
	}

	var rest []storage.Space
	for id := range layout[metaSpace+1:] {
		rest = append(rest, metaSpace+1+storage.Space(id))
	}
	created, err := t.openSpaces(ctx, rest...)
	switch {
	case err != nil:
		return err
	case !marked:
		return t.Write(ctx, []storage.Change{{Space: metaSpace, Key: formatKey, Value: []byte(strconv.Itoa(storage.Format))}})
	case len(created) > 0:
		t.s.log.Error("Kafka topics of this cluster were missing and have been created empty", "topics", created)
	}
	return nil
}

// openSpaces starts following spaces, and returns the topics that it created.
func (t *table) openSpaces(ctx context.Context, ids ...storage.Space) (created []string, err error) {
	s := t.s
	names, missing := make([]string, len(ids)), map[string]*sarama.TopicDetail{}
	descriptions := make([]description, len(ids))
	for i, id := range ids {
		// No log's name has a dot.
		names[i] = s.options.Cluster + ".table." + layout[id].name
		if descriptions[i], err = s.cluster.find(ctx, names[i]); errors.Is(err, errRemoved) {
			missing[names[i]] = s.newTopic(layout[id].partitions, true)
		} else if err != nil {
			return nil, inTopic(names[i], err)
		}
	}
	if len(missing) > 0 {
		if err := s.cluster.createTopics(ctx, missing); err != nil {
			return nil, err
		}
	}
	values, err := s.cluster.settingsOf(ctx, names)
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		if missing[names[i]] != nil {
			descriptions[i], err = s.cluster.await(ctx, names[i])
		}
		if err == nil {
			err = t.openSpace(ctx, id, descriptions[i], values[names[i]])
		}
		if err != nil {
			return nil, inTopic(names[i], err)
		}
	}
	return slices.Sorted(maps.Keys(missing)), nil
}

func (t *table) openSpace(ctx context.Context, id storage.Space, found description, values settings) error {
	s := t.s
	if err := s.checkTopic(ctx, found.TopicMetadata, values, true); err != nil {
		return err
	}
	if id == metaSpace && s.options.Replication == 0 { // a broker that is down now is no reason for fewer replicas
		s.replication = max(s.replication, min(safeReplication, len(found.Partitions[0].Replicas)))
	}
	topic, err := s.topicOf(found, layout[id].partitions)
	if err != nil {
		return err
	}
	topic.compacted, topic.prompt = true, len(topic.partitions) == 1
	sp := &space{id: id, topic: topic, view: t.index.views[layout[id].database]}
	for _, p := range topic.partitions {
		f := newFollower(sp, p, values.duration("delete.retention.ms", tombstoneLife))
		sp.followers = append(sp.followers, f)
		s.workers.Go(f.run)
	}
	t.spaces[id] = sp
	return nil
}

// anchor is the partition where a fence begins.
func (t *table) anchor() *partition { return t.spaces[metaSpace].topic.partitions[0] }
