package http

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/standin"
	"github.com/weirmq/weir/sdk"
)

func TestEnvelope(t *testing.T) {
	s := serve(t, nil)
	full := &sdk.Message{
		Topic: "a/b", Payload: []byte{0, 0xff}, Qos: 2, Retain: true, ClientId: `c"1`, Username: "u", TimeUnixMs: 1500, Id: "7",
		ExpirySeconds: new(uint32(9)), ContentType: "x/y", ResponseTopic: "r", CorrelationData: []byte{1},
		UserProperties: []*sdk.Pair{{Name: "k", Value: "1"}, {Name: "k", Value: "2"}},
	}
	event := &sdk.Event{Kind: sdk.EventKind_DISCONNECTED, Id: "8", Cause: "keep_alive_timeout", Client: &sdk.Client{
		Id: `c"1`, Ip: "127.0.0.1", Grant: &sdk.Grant{Identity: "me", Claims: `{"private":1}`},
	}}
	standin.Start(t, New(), standin.Sink(`{'url': %q}`, s.URL)).Deliver("D", &sdk.Delivery{Message: full}, &sdk.Delivery{Event: event})
	equal(t, s.bodies()[0], `{"event":"message","id":"7","time":"1970-01-01T00:00:01.500Z","client_id":"c\"1","username":"u",`+
		`"topic":"a/b","qos":2,"retain":true,"payload":"AP8=","payload_encoding":"base64","properties":{"expiry_seconds":9,"content_type":"x/y",`+
		`"response_topic":"r","correlation_data":"AQ==","user_properties":[{"name":"k","value":"1"},{"name":"k","value":"2"}]}}`)
	equal(t, s.bodies()[1], `{"event":"disconnected","id":"8","time":"1970-01-01T00:00:00.000Z","client_id":"c\"1","username":"",`+
		`"identity":"me","ip":"127.0.0.1","reason":"keep_alive_timeout"}`)
	equal(t, s.requests()[0].Method+" "+s.requests()[0].Header.Get("Content-Type"), "POST application/json")
}

func TestPayloadEncodings(t *testing.T) {
	deep := strings.Repeat("[", 61) + strings.Repeat("]", 61)
	for _, c := range [][3]string{
		{"text", `{"a":"<"}`, `"{\"a\":\"<\"}","payload_encoding":"text"}`},
		{"text", ``, `"","payload_encoding":"text"}`},
		{"base64", `a`, `"YQ==","payload_encoding":"base64"}`},
		{"json", `{"a": 12345678901234567890}`, `{"a":12345678901234567890},"payload_encoding":"json"}`},
		{"json", `1,"topic":"x"`, `"1,\"topic\":\"x\"","payload_encoding":"text"}`},
		{"json", "\"\xff\"", `"Iv8i","payload_encoding":"base64"}`},
		{"json", deep, `"` + deep + `","payload_encoding":"text"}`},
		{"json", `"\"` + deep + `"`, `"\"` + deep + `","payload_encoding":"json"}`},
	} {
		s := serve(t, nil)
		standin.Start(t, New(), standin.Sink(`{'url': %q, 'payload_encoding': %q}`, s.URL, c[0])).Deliver("D", standin.Message("c", "t", c[1]))
		_, got, _ := strings.Cut(s.bodies()[0], `"payload":`)
		equal(t, got, c[2])
	}
}

func TestClientTextStaysText(t *testing.T) {
	s := serve(t, nil)
	b := standin.Start(t, New(), standin.Sink(`{'url': '%s/in/{client_id}/{topic[1:]}?t={topic[-1]}&u={username|nobody}', 'method': 'put',
		'format': 'raw', 'headers': {'x-who': 'id={client_id}; p={property.p}', 'x-json': '{\'a\': 1}'}}`, s.URL))
	odd := standin.Message("a?b#c@d %2e", "x/y/z&k=v", "\x00\xff")
	odd.Message.UserProperties, odd.Message.ContentType = []*sdk.Pair{{Name: "p", Value: "é\r\nX: 1;"}}, "text/plain\r\nX: 1"
	b.Deliver("D", odd)
	got := s.requests()[0]
	equal(t, got.Method+" "+got.RequestURI, "PUT /in/a%3Fb%23c%40d%20%252e/y%2Fz%26k%3Dv?t=z%26k%3Dv&u=nobody")
	equal(t, got.Header.Get("X-Who"), "id=a?b#c@d%20%252e; p=%C3%A9%0D%0AX:%201%3B")
	equal(t, got.Header.Get("X-Json"), `{"a": 1}`)
	equal(t, got.Header.Get("Content-Type")+got.body, "application/octet-stream\x00\xff")

	receipts := b.Deliver("XXXXXXD",
		standin.Message("..", "x/y", ""), standin.Message("c", "x/../admin", ""), standin.Message(`..\c`, "x/y", ""), standin.Message("c", "x/.", ""),
		standin.Message("c", "x", ""), standin.Message(strings.Repeat("c", longestHead), "x/y", ""), standin.Message("c", "x/...", ""))
	standin.Contains(t, receipts[4].Reason, "{topic[1:]} is empty")
	equal(t, len(s.requests()), 2)
}

func TestAuthentication(t *testing.T) {
	for _, c := range [][3]string{
		{`'username': 'u', 'password': 1234`, "Authorization", "Basic dToxMjM0"},
		{`'token': 'abc\n'`, "Authorization", "Bearer abc"},
		// Test case 2 of RFC 4231.
		{`'signature': {'secret': 'Jefe'}`, "X-Weir-Signature", "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"},
	} {
		s := serve(t, nil)
		b := standin.Start(t, New(), standin.Sink(`{'url': %q, 'format': 'raw', %s}`, s.URL, c[0]))
		b.Deliver("D", standin.Message("c", "t", "what do ya want for nothing?"))
		equal(t, s.requests()[0].Header.Get(c[1]), c[2])
	}
}

func TestClientCertificate(t *testing.T) {
	ca, s := certs.NewCA(t, "ca"), newServer(t, nil)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Leaf("server").TLS()}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	s.TLS.ClientCAs.AddCert(ca.X509)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()

	own := ca.Leaf("edge")
	setup := standin.Sink(`{'url': %q, 'tls': {'ca_file': %q, 'cert_file': %q, 'key_file': %q}}`, s.URL, ca.CertFile, own.CertFile, own.KeyFile)
	setup.Files = []string{ca.CertFile, own.CertFile, own.KeyFile}
	standin.Start(t, New(), setup).Deliver("D", standin.Message("c", "t", ""))
	equal(t, s.requests()[0].TLS.PeerCertificates[0].Subject.CommonName, "edge")

	untrusting := standin.Start(t, New(), standin.Sink(`{'url': %q}`, s.URL))
	standin.Contains(t, untrusting.Deliver("R", standin.Message("c", "t", ""))[0].Reason, "certificate")
}

func TestSecretsStayOutOfReasons(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r request) {
		if strings.Contains(r.body, "astray") {
			w.Header().Set("Location", "%zz"+r.RequestURI)
			w.WriteHeader(http.StatusFound)
			return
		}
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, "who is ", r.RequestURI, r.Header["Authorization"], r.Header["X-Key"])
	})
	b := standin.Start(t, New(), standin.Sink(`{'url': '%s/s3cret1?key=s3cret2', 'token': 's3cret3', 'headers': {'X-Key': 'Key s3cret4'}}`, s.URL))
	equal(t, b.Deliver("R", standin.Message("c", "t", ""))[0].Reason, `the server answered 401 Unauthorized: "who is /***?key=***[Bearer ***] [Key ***]"`)
	standin.Contains(t, b.Deliver("R", standin.Message("c", "t", "astray"))[0].Reason, "%zz/***?key=***")
	s.Close()
	if said := b.Deliver("R", standin.Message("c", "t", ""))[0].Reason + b.Check(); strings.Contains(said, "s3cret") || !strings.Contains(said, s.URL) {
		t.Errorf("of a server that is down it says %q", said)
	}
}

func TestMistakesFailAtLoad(t *testing.T) {
	for config, want := range map[string]string{
		`'url': ''`:                                           "config.url: must be a URL",
		`'url': 'example.test/s3cret'`:                        "config.url: must be a URL",
		`'url': 'http://{client_id}.test/'`:                   "not in the host",
		`'url': 'http://a.test{topic}'`:                       "not in the host",
		`'url': 'http://u:s3cret@a.test/'`:                    "set username and password",
		`'url': 'http://a.test/s3cret/{topik}'`:               "config.url: unknown placeholder {topik}; the placeholders here are: client_id,",
		`'url': 'http://a.test/s3cret/{topic'`:                "config.url: placeholder 1 is malformed",
		`'url': 'http://a.test/{{topic}}'`:                    "single braces",
		`'url': 'http://a.test/a b'`:                          "percent-encoded",
		`'uri': 'x'`:                                          `unknown key "uri"`,
		`'method': 'SEND'`:                                    "config.method",
		`'headers': {'Host': '{topic}'}`:                      "config.headers.Host",
		`'headers': {'A': '{property}'}`:                      "config.headers.A: unknown placeholder",
		`'headers': {'A': 's3cret\nB: 1'}`:                    "config.headers.A: holds a line break",
		`'token': 's3cret', 'headers': {'authorization': ''}`: "config.headers.authorization",
		`'token': 's3cret', 'username': 'u'`:                  "config.token",
		`'batch': 5, 'format': 'raw'`:                         "config.batch",
		`'format': 'xml'`:                                     "config.format",
		`'concurrency': 0`:                                    "config.concurrency",
		`'signature': {'header': 'A'}`:                        "config.signature.secret",
		`'tls': {'ca_file': 'empty.pem'}`:                     "config.tls.ca_file",
	} {
		standin.Refused(t, New(), standin.Sink(`{'url': 'http://a.test/', %s}`, config), want)
	}
	standin.Refused(t, New(), standin.Setup{Config: `{'url': 'http://a.test/'}`}, "set topics")
	standin.Refused(t, New(), standin.Setup{Config: `{'url': 'http://a.test/{topic}'}`, Events: []sdk.EventKind{sdk.EventKind_CONNECTED}}, "for an event, {topic} is empty")
}
