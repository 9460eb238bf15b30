package opa

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/weirmq/weir/sdk"
)

// briefCacheMs is how long an answer that may soon be different is reused.
const briefCacheMs = 1000

// decide turns the rules of weir.authz into an answer.
func (e *evaluation) decide(request *sdk.AuthorizeRequest) *sdk.AuthorizeResponse {
	response := &sdk.AuthorizeResponse{Decision: sdk.Decision_DENY, Reason: e.objection()}
	if response.Reason == "" {
		response.Decision = sdk.Decision_ALLOW
		if request.Action == sdk.Action_SUBSCRIBE {
			response.Narrow = e.narrowing(request.Topic)
		}
	}
	response.CacheMs = e.cacheMs()
	if e.err == nil {
		return response
	}
	// A failure is cached too, or a client could have a slow policy run without pause.
	response = &sdk.AuthorizeResponse{Decision: sdk.Decision_DENY, Reason: e.err.Error(), CacheMs: new(uint32(briefCacheMs))}
	if e.ctx.Err() != nil {
		// The policy may not be at fault, and a denial would end a subscription for good.
		response.Decision = sdk.Decision_UNAVAILABLE
	}
	return response
}

// objection returns why the request is denied, or "".
func (e *evaluation) objection() string {
	if deny := e.value(e.deny); denies(deny) {
		return cmp.Or(words(deny), words(e.value(e.reason)), "a deny rule holds")
	}
	switch allow := e.value(e.allow); {
	case e.allow == nil:
		return "no policy has a rule allow in package weir.authz"
	case allow == ast.Boolean(true):
		return ""
	case allow == nil, allow == ast.Boolean(false):
		return cmp.Or(words(e.value(e.reason)), "no allow rule holds")
	default:
		return "allow must be true or false, but is of type " + ast.ValueName(allow)
	}
}

// denies errs on the safe side: all does but false and an empty collection.
func denies(deny ast.Value) bool {
	if collection, ok := deny.(interface{ Len() int }); ok {
		return collection.Len() > 0
	}
	return deny != nil && deny != ast.Boolean(false)
}

// words returns a string, or a collection's strings in one.
func words(value ast.Value) string {
	if text, ok := value.(ast.String); ok {
		return string(text)
	}
	texts, _ := stringsIn(value)
	return strings.Join(texts, "; ")
}

// stringsIn reports whether value is an array or a set of nothing but strings.
func stringsIn(value ast.Value) (texts []string, ok bool) {
	collection, ok := value.(interface{ Foreach(func(*ast.Term)) })
	if ok {
		collection.Foreach(func(item *ast.Term) {
			if text, isString := item.Value.(ast.String); isString {
				texts = append(texts, string(text))
			} else {
				ok = false
			}
		})
	}
	return texts, ok
}

func (e *evaluation) narrowing(subscription string) *sdk.TopicRules {
	value := e.value(e.narrow)
	if value == nil {
		return nil
	}
	malformed := errors.New(`narrow must be like {"allow": [FILTER, ...], "deny": [FILTER, ...]}`)
	object, ok := value.(ast.Object)
	if !ok {
		e.err = malformed
		return nil
	}
	rules := &sdk.TopicRules{Allow: []string{subscription}}
	lists := map[ast.String]*[]string{"allow": &rules.Allow, "deny": &rules.Deny}
	e.err = object.Iter(func(key, value *ast.Term) error {
		name, _ := key.Value.(ast.String)
		filters, ok := stringsIn(value.Value)
		if !ok || lists[name] == nil {
			return malformed
		}
		*lists[name] = nil
		for _, filter := range filters {
			if !validFilter(filter) {
				return fmt.Errorf("narrow.%s has %q, which is not a topic filter", string(name), filter)
			}
			// The broker stores these with the subscription, and tries them on each message.
			if overlaps(filter, subscription) {
				*lists[name] = append(*lists[name], filter)
			}
		}
		return nil
	})
	for _, filter := range rules.Allow {
		if len(rules.Deny) == 0 && covers(filter, subscription) {
			return nil
		}
	}
	return rules
}

func (e *evaluation) cacheMs() *uint32 {
	value := e.value(e.cacheSeconds)
	if value == nil && e.volatile {
		return new(uint32(briefCacheMs))
	} else if value == nil {
		return nil
	}
	number, _ := value.(ast.Number)
	seconds, ok := number.Float64()
	if !ok || seconds < 0 {
		e.err = errors.New("cache_seconds must be a number from 0 up")
		return nil
	}
	return new(uint32(min(seconds*1000, math.MaxUint32)))
}
