package api

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/control"
)

const longestBlock = 10 * 365 * 24 * time.Hour

// Blocked says who is blocked.
type Blocked struct {
	Kind  control.BlockKind `json:"kind" enum:"client_id,username,address,client_id_pattern,username_pattern" doc:"What the value is. A user name also matches a client's identity."`
	Value string            `json:"value" minLength:"1" maxLength:"1024" doc:"A client ID, a user name, an IP address or CIDR range, or a pattern in which * stands for any characters."`
}

func (b Blocked) String() string { return fmt.Sprintf("%s %s", b.Kind, b.Value) }

// Block is exported so that huma sees it where it is embedded.
type Block struct {
	Blocked
	Reason  string    `json:"reason,omitempty"`
	By      string    `json:"by,omitempty" doc:"The name of the token that made it."`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero" doc:"Absent if it lasts until it is removed."`
}

func blockOf(b control.Block) Block {
	return Block{Blocked{b.Kind, b.Value}, b.Reason, b.By, b.Created.UTC(), b.Expires.UTC()}
}

type blockRequest struct {
	Blocked
	Reason string `json:"reason,omitempty" maxLength:"500" doc:"A note for operators. The client is not told."`
	For    string `json:"for,omitempty" maxLength:"32" doc:"How long it lasts, such as 10m, 12h or 7d. By default, until it is removed."`
}

type madeBlock struct {
	Block
	Disconnected int64 `json:"disconnected" doc:"How many connections it has closed."`
	Partial
}

type blockQuery struct {
	Paging
	Kind   control.BlockKind `query:"kind" enum:"client_id,username,address,client_id_pattern,username_pattern" doc:"Only those of this kind."`
	Search string            `query:"search" maxLength:"1024" doc:"Only those whose value or reason contains this."`
}

func (a *api) addBlocked() {
	enforce := everyNode(a, "blocked.enforce", func(ctx context.Context, b Blocked) (int64, error) {
		return a.Broker.EnforceBlocks(ctx, b.Kind, b.Value)
	})
	answer(a, route{At: "GET /blocked", Command: "blocked list", Summary: "List the blocks in force", Columns: "kind value reason by created expires"}, a.listBlocks)

	answer(a, route{At: "POST /blocked", Command: "blocked add", Summary: "Disconnect clients and keep them out of every node, or change such a block"},
		func(ctx context.Context, in *struct{ Body blockRequest }) (made madeBlock, err error) {
			who := callerOf(ctx)
			who.detail = in.Body.String()
			b := control.Block{Kind: in.Body.Kind, Value: in.Body.Value, Reason: in.Body.Reason, By: who.token}
			if in.Body.For != "" {
				lasts, err := parseSpan("body.for", in.Body.For, time.Second, longestBlock)
				if err != nil {
					return made, err
				}
				b.Expires = time.Now().Add(lasts)
			}
			if b, err = a.Broker.Block(ctx, b); err != nil {
				return made, blame("body.value", err)
			}
			closed, err := enforce(ctx, Blocked{b.Kind, b.Value})
			made = madeBlock{Block: blockOf(b), Partial: closed.Partial}
			for _, count := range closed.values() {
				made.Disconnected += count
			}
			return made, err
		})

	answer(a, route{At: "POST /blocked/remove", Command: "blocked remove", Summary: "Lift a block"},
		func(ctx context.Context, in *struct{ Body Blocked }) (Partial, error) {
			callerOf(ctx).detail = in.Body.String()
			if err := a.Broker.Unblock(ctx, in.Body.Kind, in.Body.Value); err != nil {
				return Partial{}, blame("body.value", err)
			}
			told, err := enforce(ctx, in.Body)
			return told.Partial, err
		})
}

func (a *api) listBlocks(ctx context.Context, in *blockQuery) (page[Block], error) {
	cursor, err := base64.RawURLEncoding.DecodeString(in.Cursor)
	kind, value, whole := strings.Cut(string(cursor), " ")
	if in.Cursor == "" {
		kind = string(in.Kind)
	} else if err != nil || !whole {
		return page[Block]{}, badCursor()
	}
	var items []control.Block
	next := ""
	err = a.Broker.Blocks(ctx, control.BlockKind(kind), value, func(b control.Block) bool {
		switch {
		case in.Kind != "" && b.Kind != in.Kind:
			return b.Kind < in.Kind
		case !mentions(in.Search, b.Value, b.Reason):
		case len(items) == in.Limit:
			next = base64.RawURLEncoding.EncodeToString([]byte(Blocked{b.Kind, b.Value}.String()))
		default:
			items = append(items, b)
		}
		return next == ""
	})
	return pageOf(items, next, blockOf), err
}
