package http

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirmq/weir/plugins/internal/answer"
	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/sdk"
)

// longestExpiry keeps a time within what the broker's timers can count.
const longestExpiry = 100 * 365 * 24 * time.Hour

// decisions has the words of services that were written for other brokers too:
// to miss a refusal would let the client in.
var decisions = map[string]sdk.Decision{
	"allow": sdk.Decision_ALLOW, "ok": sdk.Decision_ALLOW, "true": sdk.Decision_ALLOW,
	"deny": sdk.Decision_DENY, "denied": sdk.Decision_DENY, "false": sdk.Decision_DENY,
	"next": sdk.Decision_NEXT, "ignore": sdk.Decision_NEXT,
}

// decisionKeys are where a JSON body may have one of the decisions.
var decisionKeys = []string{"result", "decision", "allow", "allowed", "ok"}

// verdict is what the body of a 2xx reply says.
type verdict struct {
	decision  sdk.Decision
	reason    string
	terms     grant.Terms
	expiresIn time.Duration
}

func (a *authenticator) interpret(r *sdk.AuthenticateRequest, body []byte) *sdk.AuthenticateResponse {
	v, err := parseVerdict(body)
	if err != nil {
		return answer.Unavailable(fmt.Errorf("the service's reply: %w", err))
	}
	reason := "the service says so"
	// The service may repeat what it was sent.
	if v.reason != "" && (len(r.Password) == 0 || !strings.Contains(v.reason, string(r.Password))) {
		reason = fmt.Sprintf("the service says: %.200s", v.reason)
	}
	switch v.decision {
	case sdk.Decision_DENY:
		return answer.Deny(reason)
	case sdk.Decision_NEXT:
		return answer.Next(reason)
	}
	identity := cmp.Or(r.Client.GetUsername(), r.Client.GetCert().GetCn())
	granted, err := v.terms.Over(a.config.Grant).For(r.Client, identity, nil)
	if err == nil && v.expiresIn > 0 {
		granted.ExpiresUnixMs = time.Now().Add(v.expiresIn).UnixMilli()
	}
	return answer.Allow(granted, err)
}

// parseVerdict allows for text that says nothing, but not for JSON that it cannot
// understand, which may have been meant to refuse or to restrict.
func parseVerdict(body []byte) (verdict, error) {
	v := verdict{decision: sdk.Decision_ALLOW}
	text, err := sdk.DecodeText(body)
	if err != nil {
		return v, errors.New("it is not UTF-8 text")
	}
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "[") && json.Valid([]byte(text)) {
		return v, errors.New("it is a JSON list, not an object")
	}
	if !strings.HasPrefix(text, "{") {
		if decision, known := decisions[word(text)]; known {
			v.decision = decision
		}
		return v, nil
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &fields) != nil {
		return v, errors.New("it is not valid JSON")
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		err = cmp.Or(err, v.take(strings.ToLower(key), fields[key]))
	}
	if v.decision == sdk.Decision_DENY {
		return v, nil
	}
	return v, err
}

func word(text string) string { return strings.ToLower(strings.Trim(text, `"`)) }

// take reads one field of a JSON body. Those that it does not know are the
// service's own business.
func (v *verdict) take(key string, value json.RawMessage) error {
	switch {
	case slices.Contains(decisionKeys, key):
		decision, known := decisions[word(string(value))]
		if !known {
			return fmt.Errorf(`%s must be "allow", "deny" or "next"`, key)
		}
		if v.decision != sdk.Decision_DENY && decision != sdk.Decision_ALLOW {
			v.decision = decision
		}
	case key == "publish" || key == "subscribe" || key == "limits":
		return fmt.Errorf(`%s belongs inside "grant"`, key)
	case string(value) == "null":
	case key == "reason":
		_ = json.Unmarshal(value, &v.reason) // it is only for the log
	case key == "grant":
		if err := v.terms.UnmarshalJSON(value); err != nil {
			return fmt.Errorf("grant: %w", err)
		}
		v.terms = v.terms.Literal()
		if err := v.terms.Check(nil); err != nil {
			return fmt.Errorf("grant.%w", err)
		}
	case key == "expires_in":
		seconds, err := strconv.ParseFloat(word(string(value)), 64)
		if positive := seconds > 0; err != nil || !positive {
			return errors.New("expires_in must be a number of seconds above 0")
		}
		v.expiresIn = max(time.Millisecond, time.Duration(min(seconds, longestExpiry.Seconds())*float64(time.Second)))
	}
	return nil
}
