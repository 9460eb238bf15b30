package authtest

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	httpauth "github.com/weirmq/weir/plugins/http"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// service gives every request the same reply. Without a status, it is down.
type service struct {
	status uint32
	body   string
}

func (v *service) start(t *testing.T, construct constructor, more string) subject {
	t.Helper()
	web := func(context.Context, *sdk.HttpRequest) (*sdk.HttpResponse, error) {
		if v.status == 0 {
			return nil, errors.New("connection refused")
		}
		return &sdk.HttpResponse{Status: v.status, Body: []byte(v.body)}, nil
	}
	return start(t, construct, &sdktest.Host{Web: web}, `{"url":"https://registry.test/auth?key=`+hidden+`"`+more+`}`, nil)
}

func TestHTTPSendsTheClientsDetails(t *testing.T) {
	inBoth(t, "http", httpauth.New, func(t *testing.T, construct constructor) {
		s := (&service{status: 204}).start(t, construct, `,"headers":{"Authorization":"Bearer k\n"},"timeout":"2s"`)
		r := presenting("a\"b", "pump", "a.test")
		r.Client.Ip, r.Client.Port, r.Client.Listener, r.Client.ProtocolVersion = "::1", 4000, "fleet", 5
		r.Client.Cert.Fingerprint, r.Client.Cert.Issuers = "cd", r.Client.Cert.Issuers[:1]
		r.Password, r.UserProperties = []byte(hidden), []*sdk.Pair{{Name: "v", Value: "2"}}
		s.expectGrant(r, &sdk.Grant{Identity: "admin"})
		s.expect(login("c1", "", "\xff\x00"), allow, "")
		r.AuthMethod = "JWT"
		s.expect(r, next, "")

		sent := s.host.Requests()
		equal(t, "requests", len(sent), 2)
		equal(t, "method", sent[0].Method, "POST")
		equal(t, "time-out", sent[0].TimeoutMs, 2000)
		equal(t, "headers", asJSON(sent[0].Headers), asJSON([]*sdk.Pair{
			{Name: "accept", Value: "application/json"}, {Name: "authorization", Value: "Bearer k"}, {Name: "content-type", Value: "application/json"},
		}))
		equal(t, "body", string(sent[0].Body), `{"client_id":"a\"b","username":"admin","password":"s3cret","ip":"::1","port":4000,"listener":"fleet",`+
			`"protocol_version":5,"clean_start":false,"cert":{"cn":"pump","sans":["a.test"],"fingerprint":"cd",`+
			`"issuers":[{"cn":"Factory 2","sans":["factory.test"],"fingerprint":""}]},"user_properties":[{"name":"v","value":"2"}]}`)
		equal(t, "body", string(sent[1].Body), `{"client_id":"c1","username":"","password":null,"password_base64":"/wA=","ip":"","port":0,"listener":"",`+
			`"protocol_version":0,"clean_start":false}`)
	})
}

func TestHTTPReplyDecides(t *testing.T) {
	inBoth(t, "http", httpauth.New, func(t *testing.T, construct constructor) {
		v := &service{}
		s := v.start(t, construct, "")
		for decision, replies := range map[sdk.Decision][]service{
			allow: {{200, ""}, {201, "Welcome"}, {200, `{"result":"allow"}`}, {200, `{"id":7,"type":"pump","grant":null}`}, {200, `{"ok":true}`}},
			deny: {
				{401, `{"result":"allow"}`},
				{403, ""},
				{200, "deny\r\n"},
				{200, "false"},
				{200, `"DENY"`},
				{200, "\ufeff" + `{"result":"deny"}`},
				{200, `{"allow":false}`},
				{200, `{"Ok":false,"result":"allow"}`},
				{200, `{"decision":"deny","grant":7}`},
				{200, `{"result":"deny","reason":"` + hidden + ` is wrong"}`},
			},
			next: {{404, ""}, {200, "ignore"}, {200, `{"result":"next"}`}},
			unavailable: {
				{0, ""},
				{500, ""},
				{503, hidden},
				{429, ""},
				{400, ""},
				{302, ""},
				{200, `{"result":"den`},
				{200, `{"result":"maybe"}`},
				{200, `{"allow":null}`},
				{200, `{"publish":["a"]}`},
				{200, `{"grant":{"pubish":"a"}}`},
				{200, `{"grant":{"publish":"a#"}}`},
				{200, `{"expires_in":0}`},
				{200, "\x1f\x8b\x08\x00\xff"},
			},
		} {
			for _, *v = range replies {
				s.expect(login(v.body, "a", hidden), decision, "")
			}
		}
		*v = service{200, `{"result":"deny","reason":"stolen"}`}
		s.expect(login("c1", "a", hidden), deny, "the service says: stolen")
	})
}

func TestHTTPReplySetsTheGrant(t *testing.T) {
	inBoth(t, "http", httpauth.New, func(t *testing.T, construct constructor) {
		v := &service{200, `{"grant":{"identity":"{x}","type":"application","attributes":{"tags":"{\"a\":1}","floor":3},
			"publish":["out/{client_id}/#"],"subscribe":null,"limits":{"messages_per_second":9}}}`}
		s := v.start(t, construct, `,"grant":{"attributes":{"site":"north","floor":"1"},"publish":{"allow":"#","deny":"+/+/admin"}}`)
		s.expectGrant(login("c1", "a", hidden), &sdk.Grant{
			Identity: "{x}", Type: sdk.ClientType_APPLICATION, Attributes: map[string]string{"tags": `{"a":1}`, "floor": "3", "site": "north"},
			Publish:   &sdk.TopicRules{Allow: []string{"out/c1/#"}, Deny: []string{"+/+/admin"}},
			Subscribe: allowing(), Limits: &sdk.RateLimits{MessagesPerSecond: 9},
		})
		s.expect(login("+", "a", hidden), deny, "not one topic level")
	})
}

func TestHTTPCachesOnlyAnAllowForTheSameDetails(t *testing.T) {
	inBoth(t, "http", httpauth.New, func(t *testing.T, construct constructor) {
		v := &service{status: 401}
		s, r := v.start(t, construct, `,"cache":"1h"`), login("c1", "a", hidden)
		s.expect(r, deny, "401")
		*v = service{200, `{"grant":{"publish":[]}}`}
		s.expect(r, allow, "")
		v.status, r.Client.Port = 0, 4001
		s.expectGrant(r, &sdk.Grant{Identity: "a", Publish: allowing()})
		r.Client.Ip = "::2"
		for _, other := range []*sdk.AuthenticateRequest{r, login("c2", "a", hidden), login("c1", "b", hidden), login("c1", "a", "guess")} {
			s.expect(other, unavailable, "connection refused")
		}
	})
}

func TestHTTPCacheEndsInTimeOrWithTheGrant(t *testing.T) {
	for body, life := range map[string]time.Duration{"": time.Minute, `{"expires_in":1.5}`: 1500 * time.Millisecond} {
		bubble.Test(t, func(t *testing.T) {
			v := &service{200, body}
			s, r := v.start(t, httpauth.New, `,"cache":"1m"`), login("c1", "a", hidden)
			if granted := s.expect(r, allow, "").Grant; body != "" {
				equal(t, "expiry", granted.ExpiresUnixMs, time.Now().Add(life).UnixMilli())
			}
			v.status = 401
			time.Sleep(life - time.Millisecond)
			s.expect(r, allow, "")
			time.Sleep(time.Millisecond)
			s.expect(r, deny, "")
		})
	}
}

func TestHTTPTakesNoLoginPageForAnAllow(t *testing.T) {
	inBoth(t, "http", httpauth.New, func(t *testing.T, construct constructor) {
		web := sdktest.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/auth" {
				http.Redirect(w, r, "/login", http.StatusFound)
			}
		}))
		s := start(t, construct, &sdktest.Host{Web: web}, `{"url":"https://registry.test/auth"}`, nil)
		s.expect(login("c1", "a", hidden), unavailable, "a redirect is not followed")
	})
}

func TestHTTPCheckAndConfigurationMistakes(t *testing.T) {
	inBoth(t, "http", httpauth.New, func(t *testing.T, construct constructor) {
		v := &service{}
		s := v.start(t, construct, "")
		s.expectProblem("check", "{}", "connection refused")
		v.status = 200
		s.expectProblem("check", "{}", "allows a made-up client")
		v.status = 401
		equal(t, "output", s.do("check", "{}"), `{"reason":"the service answers with status 401","result":"deny"}`)
		expectMistakes(t, construct, nil, map[string]string{`{"url":"registry.test/` + hidden + `"}`: "config.url: must be a URL"})
	})
	const url = `{"url":"https://registry.test",`
	expectMistakes(t, httpauth.New, nil, map[string]string{
		`{}`: "config.url", url + `"cache":60}`: "a duration with its unit",
		url + `"headers":{"Key: ` + hidden + `":""}}`: "NAME: VALUE", url + `"headers":{"Key":"` + hidden + `\nX: y"}}`: "line break",
	})
}
