package conformance

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/IBM/sarama"
	"github.com/redis/rueidis"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/kafka"
	"github.com/weirmq/weir/core/internal/storage/redis"
	kafkarig "github.com/weirmq/weir/internal/testrig/kafka"
	redisrig "github.com/weirmq/weir/internal/testrig/redis"
)

const sitePartitions = 2

// site is one cluster's topics and keys, and its nodes' connections to them.
// Making those takes longer than most tests, so a site is wiped and used again.
type site struct {
	name    string
	brokers []string
	redis   string
	logger  *slog.Logger
	// own is the rig's, and is never fenced.
	own   *backend
	nodes []*backend
	// inboxes has the names of the open backends'.
	inboxes sync.Map
	// spent is set by a test that leaves it unfit for another.
	spent bool
}

// backend is one opening of a site's storage.
type backend struct {
	dir               string
	kafka             *kafka.Storage
	devices, progress *redis.Store
	seams             storage.Seams
}

var idleSites struct {
	sync.Mutex
	sites []*site
}

func takeSite(t *testing.T) *site {
	t.Helper()
	s := &site{
		name: "conformance-" + strings.ToLower(rand.Text()[:10]), brokers: kafkarig.Shared(t), redis: redisrig.Shared(t),
		logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	}
	idleSites.Lock()
	if last := len(idleSites.sites) - 1; last >= 0 {
		s, idleSites.sites = idleSites.sites[last], idleSites.sites[:last]
	}
	idleSites.Unlock()
	t.Cleanup(func() {
		if !t.Failed() && !s.spent && s.wipe() == nil {
			idleSites.Lock()
			defer idleSites.Unlock()
			idleSites.sites = append(idleSites.sites, s)
		} else if err := s.remove(); err != nil {
			t.Errorf("remove the cluster: %v", err)
		}
	})
	return s
}

func removeIdleSites() error {
	return atOnce(len(idleSites.sites), func(i int) error { return idleSites.sites[i].remove() })
}

// open gives the rig, and each of that many nodes, a backend if it has none.
func (s *site) open(nodes int) (err error) {
	if s.own == nil {
		if s.own, err = s.openBackend(); err != nil {
			return err
		}
	}
	s.nodes = append(s.nodes, make([]*backend, max(0, nodes-len(s.nodes)))...)
	return atOnce(nodes, func(i int) (err error) {
		if s.nodes[i] == nil {
			s.nodes[i], err = s.openBackend()
		}
		return err
	})
}

func (s *site) openBackend() (*backend, error) {
	ctx, n := context.Background(), &backend{}
	var err error
	if n.dir, err = os.MkdirTemp("", "weir-index"); err == nil {
		n.kafka, err = kafka.Open(ctx, kafka.Options{Brokers: s.brokers, Cluster: s.name, IndexDir: n.dir, Logger: s.logger})
	}
	if err == nil {
		n.devices, err = redis.Open(ctx, redis.Options{Addresses: []string{s.redis}, Prefix: s.name, Logger: s.logger})
	}
	if err == nil {
		n.progress, err = redis.Open(ctx, redis.Options{Addresses: []string{s.redis}, Prefix: s.name + ":streams", Logger: s.logger})
	}
	if err != nil {
		return nil, errors.Join(err, n.close())
	}
	log := keptInboxes{n.kafka.Log(), &s.inboxes, inboxOf(n.kafka.Writer())}
	s.inboxes.Store(log.own, nil)
	n.seams = storage.Seams{Log: log, Table: n.kafka.Table(), Shared: n.kafka}
	return n, nil
}

// newSeams remember nothing of the streams of earlier tests, as those of a new process would not.
func (n *backend) newSeams() storage.Seams {
	seams := n.seams
	seams.Store = storage.ByKind(n.devices, n.kafka.Streams(n.progress))
	return seams
}

func (n *backend) close() (err error) {
	if n == nil {
		return nil
	}
	if n.kafka != nil {
		err = n.kafka.Close()
	}
	for _, store := range []*redis.Store{n.devices, n.progress} {
		if store != nil {
			err = errors.Join(err, store.Close())
		}
	}
	return errors.Join(err, os.RemoveAll(n.dir))
}

// retire has a node start as a new writer next time, and returns its old backend.
func (s *site) retire(node int) *backend {
	n := s.nodes[node]
	s.nodes[node] = nil
	s.inboxes.Delete(inboxOf(n.kafka.Writer()))
	return n
}

func (s *site) table() storage.Table { return s.own.seams.Table }

func memberKey(writer uint64) string { return string(binary.BigEndian.AppendUint64(nil, writer)) }

func (s *site) catchUp(spaces ...storage.Space) error {
	return atOnce(len(spaces), func(i int) error { return s.table().CatchUp(context.Background(), spaces[i]) })
}

// keys returns those of a space in the rig's view, which asks nothing of Kafka.
func (s *site) keys(space storage.Space) (keys []string) {
	// It fails only once the backend is closed.
	_ = s.table().Scan(context.Background(), space, func(all storage.Iterator) error {
		for ok := all.Seek(""); ok; ok = all.Next() {
			keys = append(keys, string(all.Key()))
		}
		return nil
	})
	return keys
}

func (s *site) countStored() (sessions, subscriptions int64) {
	for _, key := range s.keys(storage.Sessions) {
		if !strings.Contains(key, "\x00") {
			sessions++
		}
	}
	for _, key := range s.keys(storage.Routes) {
		if _, filter, _ := dispatch.SplitRouteKey(key); filter != "" {
			subscriptions++
		}
	}
	return sessions, subscriptions
}

// bury does to a node what the others would once its lease had ended.
func (s *site) bury(node int) error {
	n := s.retire(node)
	return errors.Join(n.close(), s.declareDead(n))
}

func (s *site) declareDead(n *backend) error {
	ctx := context.Background()
	if err := s.own.kafka.Fence(ctx, n.kafka.Writer(), messageLog); err != nil {
		return err
	}
	return s.table().Write(ctx, []storage.Change{{Space: storage.Members, Key: memberKey(n.kafka.Writer())}})
}

// buryAll buries the nodes that ended without leaving.
func (s *site) buryAll() error {
	if s.own == nil {
		return nil
	}
	if err := s.catchUp(storage.Members); err != nil {
		return err
	}
	members := s.keys(storage.Members)
	return atOnce(len(s.nodes), func(i int) error {
		if n := s.nodes[i]; n == nil || !slices.Contains(members, memberKey(n.kafka.Writer())) {
			return nil
		}
		return s.bury(i)
	})
}

// wipe leaves only the log and its cursors. Subscriptions take nothing from before them.
func (s *site) wipe() error {
	ctx, spaces := context.Background(), []storage.Space{storage.Sessions, storage.Routes, storage.Wills, storage.Retained, storage.Claims, storage.Settings}
	if err := errors.Join(s.buryAll(), s.catchUp(spaces...)); err != nil {
		return err
	}
	var removals []storage.Change
	for _, space := range spaces {
		for _, key := range s.keys(space) {
			removals = append(removals, storage.Change{Space: space, Key: key})
		}
	}
	// Every later opening would read them all, and then their removals.
	if len(removals) > 1000 {
		return errors.New("a new site is quicker")
	}
	store := s.own.newSeams().Store
	usages, err := store.List(ctx)
	for _, u := range usages {
		err = errors.Join(err, store.Delete(ctx, u.Mailbox))
	}
	return errors.Join(err, s.table().Write(ctx, removals))
}

func (s *site) remove() error {
	var errs []error
	for _, n := range append(s.nodes, s.own) {
		errs = append(errs, n.close())
	}
	return errors.Join(append(errs, s.removeTopics(), s.removeKeys())...)
}

func (s *site) removeTopics() error {
	admin, err := sarama.NewClusterAdmin(s.brokers, sarama.NewConfig())
	if err != nil {
		return err
	}
	topics, err := admin.ListTopics()
	for name := range topics {
		if strings.HasPrefix(name, s.name+".") {
			err = errors.Join(err, admin.DeleteTopic(name))
		}
	}
	return errors.Join(err, admin.Close())
}

func (s *site) removeKeys() error {
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{s.redis}, DisableCache: true, ForceSingleClient: true})
	if err != nil {
		return err
	}
	defer client.Close()
	ctx := context.Background()
	keys, err := client.Do(ctx, client.B().Keys().Pattern(s.name+":*").Build()).AsStrSlice()
	for _, key := range keys {
		err = errors.Join(err, client.Do(ctx, client.B().Del().Key(key).Build()).Error())
	}
	return err
}
