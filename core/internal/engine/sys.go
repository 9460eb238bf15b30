package engine

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/internal/control"
)

// longestSysLevel is the longest client ID that a topic spells out.
const longestSysLevel = 1024

// SysWanted implements control.Watching.
func (e *Engine) SysWanted() bool { return e.routes.SysWanted() }

// PublishSys implements control.Watching.
func (e *Engine) PublishSys(values []control.SysValue) {
	for _, s := range e.shards {
		s.loop.Post(func() {
			for _, value := range values {
				msg := s.hub.SysMessage(value.Topic, value.Text)
				for _, hit := range s.matcher.Match(&msg, dispatch.Unlogged, 0) {
					s.hub.OfferSys(hit, &msg)
				}
			}
		})
	}
}

// sysEvent is the payload that tells of a connect or a disconnect.
type sysEvent struct {
	Time     time.Time      `json:"time"`
	ClientID string         `json:"client_id"`
	Username string         `json:"username,omitempty"`
	Address  netip.AddrPort `json:"address,omitzero"`
	Listener string         `json:"listener"`
	Node     string         `json:"node"`
	Cause    control.Cause  `json:"cause,omitempty"`
}

var levelEscaper = strings.NewReplacer("%", "%25", "/", "%2F", "+", "%2B", "#", "%23")

// sysLevel makes one level of a client ID, which no other ID shares.
func sysLevel(clientID string) string {
	if len(clientID) > longestSysLevel {
		return fmt.Sprintf("%%sha256-%x", sha256.Sum256([]byte(clientID)))
	}
	return levelEscaper.Replace(clientID)
}

// announce publishes a connect or a disconnect under $SYS, if a subscription on any
// node takes it. Like any QoS 0 message, it passes through only a cluster's log.
func (s *shard) announce(event control.Event) {
	e := s.engine
	if (event.Kind == control.Connected || event.Kind == control.Disconnected) && e.config.Sys != nil && e.SysWanted() {
		// Later, as a broadcast that closes a connection is still using the matcher.
		later := event
		s.deferred = append(s.deferred, func() { s.publishEvent(later) })
	}
}

func (s *shard) publishEvent(event control.Event) {
	e := s.engine
	msg := s.hub.SysMessage(dispatch.SysRoot+"/clients/"+sysLevel(event.ClientID)+"/"+string(event.Kind), "")
	if len(s.matcher.Match(&msg, dispatch.Unlogged, 0)) == 0 {
		return
	}
	msg.Payload, _ = json.Marshal(sysEvent{ // none of these can fail
		event.Time.UTC(), event.ClientID, event.Username, event.Remote, event.Listener, e.config.Desk.Name, event.Cause,
	})
	if e.cluster == nil {
		s.Broadcast(&msg)
	} else if !s.hub.LogSys(event.ClientID, &msg) {
		s.Drop(dispatch.SysRoot, control.QueueFull, msg.Topic, 1)
	}
}
