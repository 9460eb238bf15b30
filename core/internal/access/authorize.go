package access

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/sdk"
)

const (
	largestNarrowing = 256 << 10

	// Indefinitely is the Reuse of an answer that sets no cache_ms.
	Indefinitely = time.Duration(math.MaxInt64 / 2)
)

// Question is something that a client wants to do, and that its Grant allows.
type Question struct {
	// Topic is a topic name or, with Subscribe, a filter with any $share/group/.
	Topic             string
	QoS               byte
	Subscribe, Retain bool
}

// Outcome is what extensions have made of a Question or a message.
type Outcome byte

// The Outcomes.
const (
	// Undecided refuses for now: an extension has failed, or could not tell.
	Undecided Outcome = iota
	Allowed
	Denied
)

// Ruling is the answer of all authorizers, or interceptors, together.
type Ruling struct {
	Outcome Outcome
	// Why explains a refusal in the log. It is not for the client.
	Why string
	// Reuse is how long the connection may go by it without asking again.
	Reuse time.Duration
	// Narrow confines an allowed subscription. It is nil if that loses nothing.
	Narrow []trie.Rules
}

// Authorize returns a Ruling for each Question. It returns when ctx ends or the
// extensions' time is up, even if one hangs.
func (g *Gate) Authorize(ctx context.Context, client *Client, questions []Question) []Ruling {
	hooks := g.Hooks()
	rulings := hooks.rule(ctx, client, questions)
	// A reload may have removed the authorizer that failed.
	if now := g.Hooks(); !hooks.AuthorizesLike(now) {
		var again []Question
		for i, ruling := range rulings {
			if ruling.Outcome == Undecided {
				again = append(again, questions[i])
			}
		}
		fresh := now.rule(ctx, client, again)
		for i := range rulings {
			if rulings[i].Outcome == Undecided {
				rulings[i], fresh = fresh[0], fresh[1:]
			}
		}
	}
	return rulings
}

func (h Hooks) rule(ctx context.Context, client *Client, questions []Question) []Ruling {
	if !h.view.Loaded {
		return slices.Repeat([]Ruling{{Why: "the extensions have not started"}}, len(questions))
	}
	rulings := slices.Repeat([]Ruling{{Outcome: Allowed, Reuse: Indefinitely}}, len(questions))
	for _, authorizer := range h.view.Authorizers {
		described := client.ForExtension()
		open, requests := make([]int, 0, len(questions)), make([]*sdk.AuthorizeRequest, 0, len(questions))
		for i, q := range questions {
			// Past a failure, another's denial can still end a subscription.
			if outcome := rulings[i].Outcome; outcome == Allowed || outcome == Undecided && q.Subscribe {
				open, requests = append(open, i), append(requests, q.forExtension(described))
			}
		}
		authorizer.AuthorizeEach(ctx, requests, func(i int, response *sdk.AuthorizeResponse, err error) {
			switch all, one := &rulings[open[i]], interpret(authorizer, questions[open[i]], response, err); {
			case one.Outcome != Allowed:
				*all = one
			case all.Outcome == Allowed:
				all.Reuse, all.Narrow = min(all.Reuse, one.Reuse), append(all.Narrow, one.Narrow...)
			}
		})
	}
	return rulings
}

func (q Question) forExtension(client *sdk.Client) *sdk.AuthorizeRequest {
	request := &sdk.AuthorizeRequest{Client: client, Action: sdk.Action_PUBLISH, Topic: q.Topic, Qos: uint32(q.QoS), Retain: q.Retain}
	if q.Subscribe {
		request.Action = sdk.Action_SUBSCRIBE
		request.ShareGroup, request.Topic = codec.SplitShared(q.Topic)
	}
	return request
}

// interpret turns one authorizer's answer into a Ruling.
func interpret(authorizer *extension.Extension, q Question, response *sdk.AuthorizeResponse, err error) Ruling {
	group, filter := "", ""
	if q.Subscribe {
		group, filter = codec.SplitShared(q.Topic)
	}
	if err != nil {
		return Ruling{Why: blame(authorizer, "failed", err.Error())}
	}
	ruling := Ruling{Outcome: Allowed, Reuse: Indefinitely}
	if response != nil && response.CacheMs != nil {
		ruling.Reuse = time.Duration(*response.CacheMs) * time.Millisecond
	}
	switch response.GetDecision() {
	case sdk.Decision_ALLOW:
		if q.Subscribe {
			ruling.Narrow, err = narrowing(filter, response.Narrow)
		}
	case sdk.Decision_DENY:
		ruling.Outcome, ruling.Why = Denied, blame(authorizer, "denied it", response.Reason)
	case sdk.Decision_UNAVAILABLE:
		return Ruling{Why: blame(authorizer, "is unavailable", response.Reason)}
	default:
		err = fmt.Errorf("%v is not a decision of an authorizer", response.GetDecision())
	}
	if err != nil {
		authorizer.Fault(sdk.Hook_AUTHORIZE, err)
		return Ruling{Why: blame(authorizer, "failed", err.Error())}
	}
	// A group has one backlog, so such a member would use up what is others' due.
	if group != "" && ruling.Narrow != nil {
		return Ruling{Outcome: Denied, Why: blame(authorizer, "allows only part of the filter, and a shared subscription needs all of it", "")}
	}
	return ruling
}

// narrowing keeps of rules what bears on a filter.
func narrowing(filter string, rules *sdk.TopicRules) ([]trie.Rules, error) {
	if rules == nil {
		return nil, nil
	}
	if rules.SizeVT() > largestNarrowing {
		return nil, fmt.Errorf("narrow is larger than %d bytes", largestNarrowing)
	}
	if err := checkRules("narrow", rules); err != nil {
		return nil, err
	}
	kept := trie.Rules{Allow: overlapping(rules.Allow, filter), Deny: overlapping(rules.Deny, filter)}
	if kept.Deny == nil && slices.ContainsFunc(kept.Allow, func(rule string) bool { return trie.Covers(rule, filter) }) {
		return nil, nil
	}
	return []trie.Rules{kept}, nil
}

// blame words what an extension did, and why, for the log.
func blame(e *extension.Extension, what, why string) string {
	if why == "" {
		return fmt.Sprintf("extension %q %s", e.Name, what)
	}
	return fmt.Sprintf("extension %q %s: %.200q", e.Name, what, why)
}
