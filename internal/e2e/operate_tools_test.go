//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// withMembers adds the listener "members", which needs a credential.
func withMembers(config string) string {
	return strings.Replace(config, weir.Listeners, weir.Listeners+`  members: {type: tcp, address: "127.0.0.1:0", auth: {chain: [people]}}
extensions:
  people: {use: basic, runtime: builtin, config: {iterations: 4096}}
`, 1)
}

func toolsExpect(t *testing.T, b *weir.Broker, route, body string, status int, part string) {
	t.Helper()
	expectAnswer(t, b, b.Token(), route, body, status, part)
}

// toolsTopics follows a list's cursors, and returns its topics.
func toolsTopics(b *weir.Broker, route string) (topics []string) {
	for cursor := ""; ; {
		var page struct {
			Items []struct{ Topic string }
			Next  string
		}
		b.Call(route+"&limit=2&cursor="+cursor, "", &page)
		for _, item := range page.Items {
			topics = append(topics, item.Topic)
		}
		if cursor = page.Next; cursor == "" {
			return topics
		}
	}
}

func operateRetained(t *testing.T, o operated) {
	const odd = "kept/../<b>é ?&%"
	client := connect(t, o.far.Addr("mqtt"))
	long := "x" + strings.Repeat("é", 200)
	for topic, payload := range map[string]string{"kept/a": long, "kept/a!": "\xff", "kept/a/x": "1", "kept/b/x": "2", odd: "3", "/": "4"} {
		client.Publish(message(topic, payload, true))
	}
	expect := func(route string, want ...string) {
		t.Helper()
		if got := toolsTopics(o.near, route); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", route, got, want)
		}
	}
	expect("GET /retained?filter=kept/%23", odd, "kept/a", "kept/a!", "kept/a/x", "kept/b/x")
	expect("GET /retained?filter=kept/%2B/x", "kept/a/x", "kept/b/x")
	expect("GET /retained/tree?prefix=kept/", "kept/..", "kept/a", "kept/a!", "kept/b")
	toolsExpect(t, o.near, "GET /retained?filter=kept/a", "", http.StatusOK, long[:255]+`","size":401,"truncated":true`)
	toolsExpect(t, o.near, "GET /retained/message?topic=kept/a", "", http.StatusOK, long+`","size":401,"qos":1`)
	toolsExpect(t, o.near, "GET /retained/message?topic=kept/a!", "", http.StatusOK, `"payload_base64":"/w=="`)
	for route, field := range map[string]string{
		"GET /retained?filter=a%23": "query.filter", "GET /retained?cursor=!": "query.cursor", "GET /retained/tree?prefix=kept": "query.prefix",
		"DELETE /retained/message?topic=kept/%23": "query.topic", "DELETE /retained": "query.filter", "DELETE /retained?filter=": "query.filter",
	} {
		toolsExpect(t, o.near, route, "", http.StatusUnprocessableEntity, field)
	}

	ctl(t, o.near, "retained", "delete", odd)
	toolsExpect(t, o.far, "DELETE /retained/message?topic="+url.QueryEscape(odd), "", http.StatusNotFound, "not found")
	toolsExpect(t, o.near, "DELETE /retained/message?topic=/", "", http.StatusNoContent, "")
	toolsExpect(t, o.near, "DELETE /retained?filter=kept/a/%23", "", http.StatusOK, `"count":2`)
	expect("GET /retained?filter=kept/%23", "kept/a!", "kept/b/x")
	client.Subscribe("kept/+/x", 1)
	expectMessage(t, client, message("kept/b/x", "2", true))
}

func operatePublish(t *testing.T, o operated) {
	client := connect(t, o.far.Addr("mqtt"))
	client.Subscribe("sent/#", 2)
	for body, field := range map[string]string{
		`{"topic": "sent/+"}`: "body.topic", `{"topic": "$SYS/a"}`: "body.topic", `{"topic": "sent", "qos": 3}`: "body.qos",
		`{"topic": "sent", "response_topic": "#"}`:                             "body.response_topic",
		`{"topic": "sent", "payload": "a", "payload_base64": "YQ=="}`:          "body.payload_base64",
		`{"topic": "sent", "payload_base64": "/w==", "payload_is_utf8": true}`: "body.payload",
	} {
		toolsExpect(t, o.near, "POST /publish", body, http.StatusUnprocessableEntity, field)
	}
	ctl(t, o.near, "publish", "sent/a", "--payload", "on", "--qos", "2", "--retain", "--content-type", "text/plain", "--expiry-seconds", "3600",
		"--response-topic", "back", "--correlation-data-base64", "AAE=", "--user-properties", `{"name": "k", "value": "v"}`)
	toolsExpect(t, o.far, "GET /retained/message?topic=sent/a", "", http.StatusOK,
		`"content_type":"text/plain","response_topic":"back","correlation_data_base64":"AAE=","user_properties":[{"name":"k","value":"v"}]`)
	got := client.Receive()
	if correlation, _ := got.Properties.Data(codec.PropCorrelationData); got.QoS != 2 || string(got.Payload) != "on" || string(correlation) != "\x00\x01" {
		t.Error(wire.Describe(got))
	}
	for body, qos := range map[string]byte{`{"topic": "sent/b"}`: 1, `{"topic": "sent/b", "qos": 0}`: 0} {
		if o.near.Call("POST /publish", body, nil); client.Receive().QoS != qos {
			t.Errorf("%s did not come at QoS %d", body, qos)
		}
	}
}

func operateCredentials(t *testing.T, o operated) {
	const secret, at = "s3cret-word", "/credentials/entry?extension=people"
	login := func(username, password string, want bool) {
		t.Helper()
		client := wire.Dial(t, o.far.Addr("members"), codec.V5)
		defer client.Close()
		client.Send(&codec.Connect{Version: codec.V5, CleanStart: true, Username: username, HasUsername: true, Password: []byte(password), HasPassword: true})
		if reason := wire.Expect[*codec.Connack](client).Reason; reason.Failed() == want {
			t.Errorf("%s with %s: %v", username, password, reason)
		}
	}
	ctl(t, o.near, "credentials", "put", "--username", "a/é", "--password", secret, "--grant", `{"publish": ["a/#"]}`)
	login("a/é", secret, true)
	toolsExpect(t, o.far, "GET "+at+"&username=a/%C3%A9", "", http.StatusOK, `{"username":"a/é","scheme":"scram","grant":{"publish":{"allow":["a/#"]}}}`)
	toolsExpect(t, o.near, "GET /credentials?extension=nobody", "", http.StatusNotFound, "nobody")
	toolsExpect(t, o.near, "GET "+at, "", http.StatusUnprocessableEntity, "query.username")
	for body, field := range map[string]string{
		`{"username": "b", "password": "b", "grant": {"publish": "a#"}}`: "grant", `{"username": "b", "password": "b", "grant": {"pub": []}}`: "grant",
		`{"username": "b", "password": "b", "grant": 1}`: "grant", `{"username": "grant"}`: "password", `{"username": "b", "password": ""}`: "password",
		`{"username": "b", "password_hash": "b"}`: "password_hash", `{"client_id": "\u0000", "password": "b"}`: "client_id",
	} {
		toolsExpect(t, o.near, "PUT "+at, body, http.StatusUnprocessableEntity, `"body.`+field+`"`)
	}
	for _, body := range []string{`{"password": %q}`, `{"password": %q`, `{"password": %q, "x": 1}`, `{"password": [%q]}`, `{"username": "b", "password_hash": %q}`} {
		if status, answer := o.near.CallAs(o.near.Token(), "PUT "+at, fmt.Sprintf(body, secret)); status/100 != 4 || strings.Contains(answer, secret) {
			t.Errorf("%s: %d %s", body, status, answer)
		}
	}

	sheet := "\ufeffsep=;\r\nDevices;;\r\n\r\nUser Name; Password;\r\nb;" + secret + ";\r\n;;\r\nc;\"x;y\";\r\n"
	toolsExpect(t, o.near, "POST /credentials/import", sheet+"b;again\r\n", http.StatusUnprocessableEntity, `line 8: user \"b\" is also line 5`)
	login("c", "x;y", false)
	importing := o.near.Ctl("credentials", "import", "--file", "-")
	importing.Stdin = strings.NewReader(sheet)
	finish(t, weir.Spawn(t, importing))
	login("c", "x;y", true)
	for _, lost := range []string{"50%", "a;b", "&client_id=a"} {
		toolsExpect(t, o.near, "DELETE "+at+"&username=c&client_id="+lost, "", http.StatusUnprocessableEntity, "query.client_id")
	}
	toolsExpect(t, o.near, "DELETE "+at+"&username=c", "", http.StatusNoContent, "")
	toolsExpect(t, o.far, "DELETE "+at+"&username=c", "", http.StatusNotFound, "there is no")
	login("c", "x;y", false)
	if table := ctl(t, o.far, "credentials", "list", "--limit", "1", "--all"); !regexp.MustCompile(`^USERNAME.*\na/é .*\nb +- +scram +-\n$`).MatchString(table) {
		t.Error(table)
	}
	var audit json.RawMessage
	if o.near.Call("GET /audit", "", &audit); !strings.Contains(string(audit), "2 credentials") || strings.Contains(string(audit)+o.near.Process.Stderr.String(), secret) {
		t.Errorf("the audit log must have the import, and no log a password: %s", audit)
	}
}

func operateKafka(t *testing.T, o operated) {
	if o.near.Admin() == o.far.Admin() {
		for _, list := range []string{"brokers", "topics", "groups"} {
			toolsExpect(t, o.near, "GET /kafka/"+list, "", http.StatusConflict, "there is no Kafka")
		}
		finish(t, weir.Spawn(t, toolsCommand(o.near, "backup", "-")))
		return
	}
	toolsExpect(t, o.near, "POST /backup", "", http.StatusConflict, "only a single node")
	o.far.Call("POST /publish", `{"topic": "sized", "payload": "x", "retain": true}`, nil)
	var brokers struct{ Items []struct{ Address string } }
	o.near.Call("GET /kafka/brokers", "", &brokers)
	table := ctl(t, o.near, "kafka", "topics", "--limit", "10", "--all")
	row := regexp.MustCompile(`(?m)^(\S+\.table\.meta) +1 +1 +0 +([1-9]\d*) +[1-9]\d*$`).FindStringSubmatch(table)
	if row == nil || !regexp.MustCompile(`\.table\.wills +3 `).MatchString(table) {
		t.Fatal(table)
	}

	// A group that has read none of that topic.
	topic := row[1]
	client, err := sarama.NewClient([]string{brokers.Items[0].Address}, nil)
	check(t, err)
	defer client.Close()
	commit := &sarama.OffsetCommitRequest{Version: 2, ConsumerGroup: topic, ConsumerGroupGeneration: -1, RetentionTime: -1}
	commit.AddBlock(topic, 0, 0, 0, "")
	eventually(t, "Kafka takes a group's offset", func() bool {
		coordinator, err := client.Coordinator(topic)
		if err != nil {
			return false
		}
		answer, err := coordinator.CommitOffset(commit)
		return err == nil && answer.Errors[topic][0] == sarama.ErrNoError
	})
	end, err := client.GetOffset(topic, 0, sarama.OffsetNewest)
	check(t, err)
	toolsExpect(t, o.near, "GET /kafka/groups?limit=1000", "", http.StatusOK, fmt.Sprintf(`{"name":%q,"kind":"kafka","state":"Empty","topics":[%[1]q],"lag":%d}`, topic, end))
	eventually(t, "the dispatch has no lag", func() bool {
		_, answer := o.near.CallAs(o.near.Token(), "GET /kafka/groups?limit=1", "")
		return strings.Contains(answer, `.messages"],"lag":0}`)
	})
}
