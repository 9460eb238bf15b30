package api

import (
	"context"
	"slices"

	"github.com/weirmq/weir/internal/control"
)

type kafkaBroker struct {
	ID        int32  `json:"id"`
	Address   string `json:"address"`
	Rack      string `json:"rack,omitempty"`
	Bytes     *int64 `json:"bytes,omitempty" doc:"What all its topics take up. Absent if Kafka does not tell this user."`
	FreeBytes *int64 `json:"free_bytes,omitempty"`
}

type kafkaTopic struct {
	Name            string `json:"name"`
	Partitions      int    `json:"partitions"`
	Replicas        int    `json:"replicas"`
	UnderReplicated int    `json:"under_replicated" doc:"The partitions with a replica that is not in sync."`
	Bytes           *int64 `json:"bytes,omitempty" doc:"On all brokers that are up. Absent if Kafka does not tell this user."`
	Records         *int64 `json:"records,omitempty" doc:"From the first offsets to the last, so a compacted topic has fewer. Absent if a partition does not answer."`
}

type kafkaGroup struct {
	Name    string   `json:"name"`
	Kind    string   `json:"kind" enum:"weir,sink,kafka" doc:"The cluster's own dispatch, one of its sinks, or a consumer group of Kafka's."`
	State   string   `json:"state,omitempty"`
	Members int      `json:"members,omitempty" doc:"A consumer group's."`
	Topics  []string `json:"topics,omitempty"`
	Lag     *int64   `json:"lag,omitempty" doc:"The records that it has yet to read; for a sink, the items. Absent if a partition does not answer."`
}

func kafkaGroupOf(kind string) func(control.KafkaGroup) kafkaGroup {
	return func(g control.KafkaGroup) kafkaGroup {
		return kafkaGroup{g.Name, kind, g.State, g.Members, g.Topics, g.Lag}
	}
}

// inKafka answers with a Conflict on one node.
func inKafka[I, T any](a *api, list func(context.Context, control.Kafka, *I) (page[T], error)) func(context.Context, *I) (page[T], error) {
	return func(ctx context.Context, in *I) (page[T], error) {
		k, err := a.Broker.Kafka()
		if err != nil {
			return page[T]{}, err
		}
		return list(ctx, k, in)
	}
}

func (a *api) addKafka() {
	answer(a, route{At: "GET /kafka/brokers", Command: "kafka brokers", Summary: "List the Kafka brokers that are up", Columns: "id address rack bytes free_bytes"},
		inKafka(a, func(ctx context.Context, k control.Kafka, _ *none) (page[kafkaBroker], error) {
			brokers, err := k.Brokers(ctx)
			return pageOf(brokers, "", func(b control.KafkaBroker) kafkaBroker { return kafkaBroker(b) }), err
		}))
	answer(a, route{
		At: "GET /kafka/topics", Command: "kafka topics", Summary: "List the cluster's Kafka topics and their sizes",
		Columns: "name partitions replicas under_replicated records bytes",
	}, inKafka(a, func(ctx context.Context, k control.Kafka, in *Paging) (page[kafkaTopic], error) {
		return pageByKey(*in, func(t control.KafkaTopic) kafkaTopic { return kafkaTopic(t) },
			func(from string, limit int) ([]control.KafkaTopic, string, error) { return k.Topics(ctx, from, limit) })
	}))

	shares := everyNode(a, "sinks", func(context.Context, none) ([]integration, error) {
		sinks := slices.DeleteFunc(a.Broker.Integrations(), func(i control.Integration) bool { return !i.Sink })
		return pageOf(sinks, "", integrationOf).Items, nil
	})
	answer(a, route{
		At: "GET /kafka/groups", Command: "kafka groups", Summary: "List the cluster's own readers, then Kafka's consumer groups, with their lag",
		Columns: "name kind state members topics lag",
	}, inKafka(a, func(ctx context.Context, k control.Kafka, in *Paging) (page[kafkaGroup], error) {
		groups, err := pageByKey(*in, kafkaGroupOf("kafka"),
			func(from string, limit int) ([]control.KafkaGroup, string, error) { return k.Groups(ctx, from, limit) })
		if err != nil || in.Cursor != "" {
			return groups, err
		}
		dispatch, err := k.Dispatch(ctx)
		if err != nil {
			return groups, err
		}
		own := []kafkaGroup{kafkaGroupOf("weir")(dispatch)}
		found, err := shares(ctx, none{})
		for _, sink := range joinShares(slices.Concat(found.values()...)) {
			own = append(own, kafkaGroup{Name: sink.Name, Kind: "sink", State: sink.State, Lag: &sink.Lag})
		}
		groups.Items = append(own, groups.Items...)
		return lacking(groups, found), err
	}))
}
