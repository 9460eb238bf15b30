package api

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/observe"
)

// LineField is in the OpenAPI document for an operation that streams documents. It
// lists the fields that start each line.
const LineField = "x-line"

const (
	streamType   = "application/x-ndjson"
	tracePoll    = 250 * time.Millisecond
	longestTrace = time.Hour
	// A reader has traceWriteTime to take each part.
	traceWriteTime = 10 * time.Second
)

type traceLine struct {
	Time     time.Time `json:"time"`
	Node     string    `json:"node,omitempty"`
	ClientID string    `json:"client_id,omitempty"`
	Kind     string    `json:"kind" enum:"in,out,decision,note" doc:"A packet from or to the client, a decision of the broker, or a note about the trace."`
	Name     string    `json:"name" doc:"The packet's type, such as PUBLISH; the decision, such as routed or dropped; or started, skipped, missing or ended."`
	Topic    string    `json:"topic,omitempty" doc:"A topic or a filter."`
	PacketID uint16    `json:"packet_id,omitempty"`
	QoS      *byte     `json:"qos,omitempty"`
	Retain   bool      `json:"retain,omitempty"`
	Dup      bool      `json:"dup,omitempty"`
	Size     *int      `json:"size,omitempty" doc:"The bytes of the whole payload, of which only the first are shown."`
	Payload
	Cause  string `json:"cause,omitempty"`
	Count  int64  `json:"count,omitempty" doc:"How many lines were skipped."`
	Detail string `json:"detail,omitempty"`
}

func traceNote(node, name, detail string) traceLine {
	return traceLine{Time: time.Now().UTC(), Node: node, Kind: "note", Name: name, Detail: detail}
}

func (a *api) traceLineOf(t observe.Traced) traceLine {
	line := traceLine{
		Time: t.Time.UTC(), Node: a.Broker.NodeName(), ClientID: t.ClientID, Kind: string(t.Kind), Name: t.Name,
		Topic: t.Topic, PacketID: t.PacketID, Cause: string(t.Cause), Detail: t.Detail,
	}
	if m := t.Message; m != nil {
		line.QoS, line.Retain, line.Dup, line.Size, line.Payload = &m.QoS, m.Retain, m.Dup, &t.Size, payloadOf(m.Payload)
		// Text stays text, although it was cut in the middle of a character.
		for cut := 1; t.Size > len(m.Payload) && line.Text == "" && cut < min(utf8.UTFMax, len(m.Payload)); cut++ {
			if whole := m.Payload[:len(m.Payload)-cut]; utf8.Valid(whole) {
				line.Payload = payloadOf(whole)
			}
		}
	}
	return line
}

type traceQuestion struct {
	observe.TraceSpec
	End bool `json:"end"`
}

type tracePart struct {
	Lines []traceLine `json:"lines"`
	Full  bool        `json:"full"`
}

func (a *api) readTrace(_ context.Context, q traceQuestion) (_ tracePart, err error) {
	var (
		entries []observe.Traced
		skipped int64
	)
	if q.End {
		entries, skipped = a.Monitor.Traces.End(q.ID)
	} else if entries, skipped, err = a.Monitor.Traces.Read(q.TraceSpec); errors.Is(err, observe.ErrTooManyTraces) {
		return tracePart{Full: true}, nil
	}
	lines := pageOf(entries, "", a.traceLineOf).Items
	if skipped > 0 {
		note := traceNote(a.Broker.NodeName(), "skipped", "more happened than a trace may show")
		note.Count = skipped
		lines = append(lines, note)
	}
	return tracePart{Lines: lines}, err
}

type traceQuery struct {
	ClientID string `query:"client_id" maxLength:"65535" doc:"The client to follow, which need not be connected yet."`
	Filter   string `query:"filter" maxLength:"1000" doc:"The topic filter to follow. With a client, only what concerns both is shown."`
	Duration string `query:"duration" maxLength:"32" default:"1m" doc:"When to end, up to 1h."`
	Payload  int    `query:"payload_bytes" minimum:"0" maximum:"1024" default:"128" doc:"How much of each payload to show."`
}

// tracer runs one trace by asking every node in turn for what it has.
type tracer struct {
	ask  func(context.Context, traceQuestion, ...string) (gathered[tracePart], error)
	spec observe.TraceSpec
}

func (a *api) addTrace() {
	ask := everyNode(a, "trace", a.readTrace)
	op := route{At: "GET /trace", Command: "trace", Summary: "Follow one client's or one filter's packets, and the decisions about them"}.operation()
	op.Extensions[LineField] = []string{"time", "node", "client_id", "kind", "name"}
	op.Responses = map[string]*huma.Response{"200": {Description: "One JSON document a line, until the note named ended.", Content: map[string]*huma.MediaType{
		streamType: {Schema: a.routes.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[traceLine](), true, "")},
	}}}
	huma.Register(a.routes, op, func(ctx context.Context, in *traceQuery) (*huma.StreamResponse, error) {
		length, err := parseSpan("query.duration", in.Duration, time.Second, longestTrace)
		if err != nil {
			return nil, err
		}
		if in.ClientID == "" && in.Filter == "" {
			return nil, badField("query.client_id", "give a client_id, a filter or both")
		}
		t := tracer{ask, observe.TraceSpec{ID: rand.Text(), ClientID: in.ClientID, Filter: in.Filter, Payload: in.Payload}}
		first, err := t.begin(ctx)
		if err != nil {
			t.end(ctx)
			return nil, err
		}
		a.Log.Info("an operator began a trace", "token", callerOf(ctx).token, "client", observe.Clip(in.ClientID), "filter", observe.Clip(in.Filter))
		return &huma.StreamResponse{Body: func(stream huma.Context) {
			_, w := humago.Unwrap(stream)
			w.Header().Set("Content-Type", streamType)
			ctx, cancel := a.untilRevoked(stream.Context())
			defer cancel()
			t.follow(ctx, w, append(first, traceNote("", "started", fmt.Sprint("for ", length))), length)
		}}, nil
	})
}

func (t tracer) begin(ctx context.Context) ([]traceLine, error) {
	found, err := t.ask(ctx, traceQuestion{TraceSpec: t.spec})
	if refusal, ok := errors.AsType[control.Refusal](err); ok {
		return nil, badField("query.filter", string(refusal))
	}
	if slices.ContainsFunc(found.values(), func(p tracePart) bool { return p.Full }) {
		return nil, huma.Error429TooManyRequests(observe.ErrTooManyTraces.Error())
	}
	return linesOf(found), problemOf(err)
}

// end also runs for a reader that has gone, so that the nodes need not wait out the lease.
func (t tracer) end(ctx context.Context) []traceLine {
	found, _ := t.ask(context.WithoutCancel(ctx), traceQuestion{t.spec, true}) // it names those that failed
	return linesOf(found)
}

func linesOf(found gathered[tracePart]) (lines []traceLine) {
	for _, p := range found.parts {
		if lines = append(lines, p.Value.Lines...); p.Value.Full {
			lines = append(lines, traceNote(p.Node, "missing", observe.ErrTooManyTraces.Error()))
		}
	}
	slices.SortStableFunc(lines, func(a, b traceLine) int { return a.Time.Compare(b.Time) })
	for _, node := range found.Missing {
		lines = append(lines, traceNote(node, "missing", "the node did not answer, so lines of its may be lacking"))
	}
	return lines
}

func (t tracer) follow(ctx context.Context, w http.ResponseWriter, lines []traceLine, length time.Duration) {
	ticker := time.NewTicker(tracePoll)
	defer ticker.Stop()
	for over := time.Now().Add(length); ; {
		if writeLines(w, lines) != nil {
			break
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		if ctx.Err() != nil || time.Now().After(over) {
			break
		}
		found, _ := t.ask(ctx, traceQuestion{TraceSpec: t.spec}) // it names those that failed
		lines = linesOf(found)
	}
	_ = writeLines(w, append(t.end(ctx), traceNote("", "ended", ""))) // the reader may be gone
}

// writeLines puts off the server's own time-out, which is for a whole answer.
func writeLines(w http.ResponseWriter, lines []traceLine) error {
	connection, encoder := http.NewResponseController(w), json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	err := connection.SetWriteDeadline(time.Now().Add(traceWriteTime))
	for i := 0; i < len(lines) && err == nil; i++ {
		err = encoder.Encode(lines[i])
	}
	return errors.Join(err, connection.Flush())
}
