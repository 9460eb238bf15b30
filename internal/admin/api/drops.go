package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/observe"
)

// dropPlace is where a drop stands in the list. Encoded, it is a cursor.
type dropPlace struct {
	ClientID string    `json:"client_id"`
	Cause    string    `json:"cause"`
	Node     string    `json:"node"`
	Last     time.Time `json:"last"`
}

func (p dropPlace) compare(o dropPlace) int {
	return cmp.Or(o.Last.Compare(p.Last), strings.Compare(p.ClientID, o.ClientID), strings.Compare(p.Cause, o.Cause), strings.Compare(p.Node, o.Node))
}

type drop struct {
	ClientID string    `json:"client_id" doc:"Who sent the messages or was due them: a client, a shared group, or $integration/NAME."`
	Cause    string    `json:"cause"`
	Node     string    `json:"node"`
	Count    int64     `json:"count" doc:"The messages, from first to last."`
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
	Topic    string    `json:"topic,omitempty" doc:"The latest that is known. A backlog drops messages without reading them."`
	Detail   string    `json:"detail,omitempty"`
}

func (d drop) place() dropPlace { return dropPlace{d.ClientID, d.Cause, d.Node, d.Last} }

type dropQuery struct {
	Paging
	ClientID string `query:"client_id" maxLength:"65535" doc:"Only this client's."`
	Cause    string `query:"cause" maxLength:"64" doc:"Only those with this cause, such as queue_full."`
	Topic    string `query:"topic_prefix" maxLength:"256" doc:"Only those whose latest topic starts with this."`
}

type dropQuestion struct {
	ClientID string     `json:"client_id"`
	Cause    string     `json:"cause"`
	Topic    string     `json:"topic"`
	After    *dropPlace `json:"after"`
	Limit    int        `json:"limit"`
}

func newestDrops(drops []drop, most int) []drop {
	slices.SortFunc(drops, func(a, b drop) int { return a.place().compare(b.place()) })
	return drops[:min(len(drops), most)]
}

func (a *api) ownDrops(_ context.Context, q dropQuestion) (drops []drop, _ error) {
	for _, d := range a.Monitor.Drops.List() {
		shown := drop{d.ClientID, string(d.Cause), a.Broker.NodeName(), d.Count, d.First.UTC(), d.Last.UTC(), d.Topic, d.Detail}
		if cmp.Or(q.ClientID, d.ClientID) == d.ClientID && cmp.Or(q.Cause, shown.Cause) == shown.Cause &&
			strings.HasPrefix(d.Topic, q.Topic) && (q.After == nil || q.After.compare(shown.place()) < 0) {
			drops = append(drops, shown)
		}
	}
	return newestDrops(drops, q.Limit), nil
}

func (a *api) addDrops() {
	ask := everyNode(a, "drops", a.ownDrops)
	answer(a, route{
		At: "GET /drops", Command: "drops", Summary: "List what was dropped in the last day, for whom and why, newest first",
		Columns: "client_id cause count last node topic detail",
	},
		func(ctx context.Context, in *dropQuery) (page[drop], error) {
			q := dropQuestion{ClientID: observe.Clip(in.ClientID), Cause: in.Cause, Topic: in.Topic, Limit: in.Limit + 1}
			if in.Cursor != "" {
				if data, err := base64.RawURLEncoding.DecodeString(in.Cursor); err != nil || json.Unmarshal(data, &q.After) != nil {
					return page[drop]{}, badCursor()
				}
			}
			found, err := ask(ctx, q)
			drops, next := newestDrops(slices.Concat(found.values()...), q.Limit), []byte(nil)
			if len(drops) > in.Limit {
				drops = drops[:in.Limit]
				next, err = json.Marshal(drops[in.Limit-1].place())
			}
			return lacking(pageOf(drops, base64.RawURLEncoding.EncodeToString(next), same), found), err
		})
}
