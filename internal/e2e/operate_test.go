//go:build unix

package e2e

import (
	"net/http"
	"slices"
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
	for _, operation := range operations {
		t.Run(operation.name, func(t *testing.T) { operation.run(t, operated{o.near.For(t), o.far.For(t)}) })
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
	// The signal takes a moment, in which the node may still answer.
	eventually(t, "the answer names the frozen node as missing", func() bool {
		nodes[0].Call("GET /extensions", "", &answer)
		return slices.Equal(answer.Missing, []string{"far"})
	})
}

func operateTokens(t *testing.T, o operated) {
	token := newToken(o.near, "anywhere", "admin")
	expectAnswer(t, o.far, token, "DELETE /tokens/anywhere", "", http.StatusNoContent, "")
	expectAnswer(t, o.near, token, "GET /whoami", "", http.StatusUnauthorized, "wrong")
	expectAnswer(t, o.near, o.near.Token(), "GET /audit?by=anywhere", "", http.StatusOK, `"operation":"tokens.delete"`)
}
