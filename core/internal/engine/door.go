package engine

import (
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/control"
)

// bar makes the checks that come before any authenticator, and take no shard's time.
func (e *Engine) bar(connect *codec.Connect, a transport.Accepted) *session.Refusal {
	who := access.Client{ID: connect.ClientID, Username: connect.Username, Remote: a.Peer.Remote}
	switch block := e.node.Blocks.Match(&who, e.config.Now()); {
	case block != nil:
		return session.Refuse(connect.Version, codec.Banned, control.Blocked, block.Explain())
	case e.config.Drain.active():
		return session.Refuse(connect.Version, codec.UseAnotherServer, control.Draining, "")
	case a.Excess != nil:
		return session.Refuse(connect.Version, codec.QuotaExceeded, control.RateLimited, a.Excess.Error())
	}
	return nil
}

// claimRation ends a turn. The messages' part of its time is taken to be their part
// of its packets, each with an acknowledgement.
func (s *shard) claimRation() {
	e, counts := s.engine, &s.hub.Counts
	messages, packets := counts.MessagesIn+counts.MessagesOut-s.messages, counts.PacketsIn+counts.PacketsOut-s.packets
	s.messages, s.packets = s.messages+messages, s.packets+packets
	if messages > 0 && e.config.Ration.Wanted() {
		spent := e.config.Now().Sub(s.clock.Now())
		e.config.Ration.Earn(spent * time.Duration(2*messages) / time.Duration(max(2*messages, packets)))
	}
}
