//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
)

// operated is a broker whose clients connect to far, and whose operator asks near.
// Without a cluster they are the same.
type operated struct{ near, far *weir.Broker }

// operations share one broker, so each keeps to client IDs, topics and names of its own.
var operations = []struct {
	name string
	run  func(*testing.T, operated)
}{
	{"tokens", operateTokens},
	{"console", operateConsole},
	{"extensions", operateExtensions},
	{"session list", operateSessionList},
	{"session details", operateSessionDetails},
	{"odd client IDs", operateOddClientIDs},
	{"rewind", operateRewind},
	{"subscriptions", operateSubscriptions},
	{"groups", operateGroups},
	{"integrations", operateIntegrations},
	{"blocked", operateBlocked},
	{"unauthorized", operateUnauthorized},
	{"nodes", operateNodes},
	{"listeners", operateListeners},
	{"origins", operateWebSocketOrigins},
	{"retained", operateRetained},
	{"publish", operatePublish},
	{"credentials", operateCredentials},
	{"policies", operatePolicies},
	{"kafka", operateKafka},
	{"pub and sub", operatePubAndSub},
	{"watch", operateWatch},
}

// operatedSettings is added to the configuration of each node.
const operatedSettings = ``

func operate(t *testing.T, o operated) {
	var answers sync.Map
	// Only a single node is backed up, and only a cluster has Kafka.
	conflicts := "/api/v1/kafka/"
	if o.near.Record(&answers); o.far != o.near {
		o.far.Record(&answers)
		conflicts = "/api/v1/backup"
	}
	for _, operation := range operations {
		t.Run(operation.name, func(t *testing.T) { operation.run(t, operated{o.near.For(t), o.far.For(t)}) })
	}
	if !t.Failed() && !strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
		expectEveryRouteAnswered(t, o.near, &answers, conflicts)
	}
}

// expectEveryRouteAnswered wants a success, or a 409 for the paths that start with conflicts.
func expectEveryRouteAnswered(t *testing.T, b *weir.Broker, answers *sync.Map, conflicts string) {
	var document struct{ Paths map[string]map[string]any }
	b.Call("GET /openapi.json", "", &document)
	for path, methods := range document.Paths {
		status := `20\d`
		if strings.HasPrefix(path, conflicts) {
			status = "409"
		}
		for method := range methods {
			route := strings.ToUpper(method) + " " + path
			answer, found := regexp.MustCompile("^"+status+" "+regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route, "[^/]+")+"$"), false
			for key := range answers.Range {
				found = found || answer.MatchString(fmt.Sprint(key))
			}
			if !found {
				t.Errorf("no operation has had an answer from %s", route)
			}
		}
	}
}

func TestOperatingOneNode(t *testing.T) {
	const likeACluster = "clients: {applications: ['" + fleet.Applications + "']}\n"
	b := weir.Start(t, weir.Options{Config: withMembers(weir.Listeners) + likeACluster + operatedSettings})
	operate(t, operated{b, b})
}

func TestOperatingACluster(t *testing.T) {
	c := sharedCluster(t, longLease, redis.Start(t))
	near, far := c.node("near"), c.node("far")
	near.Config, far.Config = withMembers(near.Config)+operatedSettings, withMembers(far.Config)+operatedSettings
	nodes := weir.StartTogether(t, near, far)
	awaitReady(t, nodes...)
	for _, node := range nodes {
		node.AwaitLog("a node is in the cluster")
	}
	operate(t, operated{nodes[0], nodes[1]})

	var answer struct{ Missing []string }
	if nodes[0].Call("GET /extensions", "", &answer); answer.Missing != nil {
		t.Errorf("%q did not answer", answer.Missing)
	}
	nodes[1].Process.Signal(syscall.SIGSTOP)
	trace := weir.Spawn(t, nodes[0].Ctl("trace", "--filter", "frozen"))
	// The signal takes a moment, in which the node may still answer.
	eventually(t, "the answer names the frozen node as missing", func() bool {
		nodes[0].Call("GET /extensions", "", &answer)
		return slices.Equal(answer.Missing, []string{"far"})
	})
	trace.Await(trace.Stdout, "far - note missing")
}

func operateTokens(t *testing.T, o operated) {
	token := newToken(o.near, "anywhere", "admin")
	expectAnswer(t, o.far, token, "GET /whoami", "", http.StatusOK, `{"name":"anywhere","role":"admin"}`)
	expectAnswer(t, o.far, token, "GET /tokens", "", http.StatusOK, `{"name":"anywhere","role":"admin","created":`)
	tracing := o.near.Ctl("trace", "--filter", "#", "--duration", "1h")
	tracing.Env = append(tracing.Env, "WEIR_ADMIN__TOKEN="+token)
	trace := weir.Spawn(t, tracing)
	trace.Await(trace.Stdout, "note started")
	expectAnswer(t, o.far, token, "DELETE /tokens/anywhere", "", http.StatusNoContent, "")
	trace.Await(trace.Stdout, "note ended")
	expectAnswer(t, o.near, token, "GET /whoami", "", http.StatusUnauthorized, "wrong")
	expectAnswer(t, o.near, o.near.Token(), "GET /audit?by=anywhere", "", http.StatusOK, `"operation":"tokens.delete"`)
}

func operateExtensions(t *testing.T, o operated) {
	var nodes struct{ Items []struct{ Name string } }
	o.near.Call("GET /nodes", "", &nodes)
	reader := newToken(o.near, "caller", "read-only")
	for _, node := range nodes.Items {
		expectAnswer(t, o.near, reader, "GET /extensions", "", http.StatusOK, fmt.Sprintf(`{"name":"people","node":%q`, node.Name))
	}
	expectAnswer(t, o.near, reader, "GET /extensions/people", "", http.StatusOK, `{"name":"import"`)
	const commands, name = "POST /extensions/people/commands/", `{"username": "called"}`
	ctl(t, o.near, "extensions", "call", "people", "put", "--data", `{"username": "called", "password": "a"}`)
	expectAnswer(t, o.far, reader, commands+"delete", name, http.StatusForbidden, "read-only")
	expectAnswer(t, o.far, reader, commands+"get", name, http.StatusOK, `"scheme":"scram"`)
	o.far.Call(commands+"delete", name, nil)
}
