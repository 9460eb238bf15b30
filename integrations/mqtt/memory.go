package mqtt

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/weirmq/weir/sdk"
)

// memory is what the bridge knows of its session at the other broker. It outlasts
// restarts, and every node sees it.
type memory struct {
	host                   sdk.Host
	upstream, configuredID string
}

// The things that are remembered of a session.
const (
	// subscriptions is a JSON object of filters and their QoS.
	subscriptions = "subscriptions"
	// exactlyOnce is set before the first message is sent at QoS 2.
	exactlyOnce = "qos2"
)

// randomID is within the 23 letters and digits that every broker allows.
func randomID() string { return "weir" + rand.Text()[:16] }

// clientID makes one up if none is configured, as a name would be the same on
// every edge node of a fleet.
func (m memory) clientID(ctx context.Context) (string, error) {
	if m.configuredID != "" {
		return m.configuredID, nil
	}
	const key = "client_id"
	id, err := m.get(ctx, key)
	if err == nil && len(id) == 0 {
		if err = m.put(ctx, key, []byte(randomID())); err == nil {
			id, err = m.get(ctx, key) // another node may have done the same
		}
	}
	return string(id), err
}

func (m memory) key(what, clientID string) string {
	return fmt.Sprintf("%s/%.16x", what, sha256.Sum256([]byte(m.upstream+"\x00"+clientID)))
}

// unsure is the QoS of a filter that the session may or may not have.
const unsure = -1

func (m memory) saveSubscriptions(ctx context.Context, clientID string, filters map[string]int) error {
	text, _ := json.Marshal(filters) // it is text and numbers
	return m.put(ctx, m.key(subscriptions, clientID), text)
}

// takeSubscriptions returns them and leaves each unsure. It comes before CONNECT,
// which may begin an empty session without the bridge ever hearing of it.
func (m memory) takeSubscriptions(ctx context.Context, clientID string) (map[string]int, error) {
	saved, err := m.get(ctx, m.key(subscriptions, clientID))
	if err != nil {
		return nil, err
	}
	var filters map[string]int
	_ = json.Unmarshal(saved, &filters) // without them, all are made anew
	doubted := map[string]int{}
	for filter := range filters {
		doubted[filter] = unsure
	}
	if maps.Equal(filters, doubted) {
		return filters, nil
	}
	return filters, m.saveSubscriptions(ctx, clientID, doubted)
}

func (m memory) get(ctx context.Context, key string) ([]byte, error) {
	found, err := m.host.Get(ctx, &sdk.GetRequest{Space: sdk.Space_REPLICATED, Key: key})
	if err != nil {
		return nil, fmt.Errorf("reading the bridge's state: %w", err)
	}
	return found.GetEntry().GetValue(), nil
}

func (m memory) put(ctx context.Context, key string, value []byte) error {
	if _, err := m.host.Put(ctx, &sdk.PutRequest{Space: sdk.Space_REPLICATED, Entry: &sdk.Entry{Key: key, Value: value}}); err != nil {
		return fmt.Errorf("saving the bridge's state: %w", err)
	}
	return nil
}
