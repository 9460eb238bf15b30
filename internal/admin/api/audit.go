package api

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

const (
	// The log is cut back to keptChanges once in every trimInterval changes. What
	// read-only tokens do is counted apart, so that they cannot push out the rest.
	keptChanges   = 10_000
	keptReadOnly  = 1_000
	trimInterval  = 50
	longestDetail = 500
	auditTime     = 5 * time.Second
)

// change is an entry of the audit log. It has no body, which may hold a password.
type change struct {
	Time      time.Time `json:"time"`
	Token     string    `json:"token" doc:"The name of the token that was used."`
	Role      string    `json:"role" doc:"That token's role."`
	Address   string    `json:"address"`
	Operation string    `json:"operation" doc:"The route's operation ID."`
	Path      string    `json:"path"`
	Detail    string    `json:"detail,omitempty" doc:"What was changed, where the path does not say."`
	Status    int       `json:"status" doc:"The HTTP status of the answer."`
}

// auditTrail counts this node's entries.
type auditTrail struct{ written atomic.Int64 }

func (a *api) changes() records[change] { return records[change]{a.Broker, "audit/"} }

func (a *api) addAudit() {
	answer(a, route{
		At: "GET /audit", Command: "audit", Summary: "List the changes made or tried through the API, newest first",
		Columns: "time token address operation path detail status",
	},
		func(ctx context.Context, in *struct {
			Paging
			Token string `query:"by" maxLength:"64" doc:"Only those by the token of this name."`
		},
		) (page[change], error) {
			items, next, err := a.changes().page(ctx, in.Paging, func(c change) bool { return in.Token == "" || c.Token == in.Token })
			return pageOf(items, next, same), err
		})
}

// record also writes to the broker's log, which has the entry even if storage fails.
func (a *api) record(request huma.Context, who *caller) {
	url := request.URL()
	c := change{
		Time: time.Now().UTC(), Token: who.token, Role: who.role, Address: who.address.String(), Operation: request.Operation().OperationID,
		Path: fmt.Sprintf("%.*s", longestDetail, url.EscapedPath()), Detail: fmt.Sprintf("%.*s", longestDetail, who.detail), Status: request.Status(),
	}
	a.Log.Info("an operator asked for a change",
		"token", c.Token, "address", c.Address, "operation", c.Operation, "path", c.Path, "detail", c.Detail, "status", c.Status)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), auditTime)
	defer cancel()
	newestFirst := fmt.Sprintf("%016x-%.8s", math.MaxInt64-c.Time.UnixNano(), rand.Text())
	err := a.changes().put(ctx, newestFirst, c)
	if err == nil && a.audit.written.Add(1)%trimInterval == 1 {
		err = a.trimAudit(ctx)
	}
	if err != nil {
		a.Log.Error("the audit log cannot be written", "error", err)
	}
}

func (a *api) trimAudit(ctx context.Context) error {
	room := map[bool]int{false: keptChanges, true: keptReadOnly}
	var oldest []string
	err := a.changes().scan(ctx, "", func(key string, c change) bool {
		readOnly := c.Role == roleReadOnly
		if room[readOnly]--; room[readOnly] < 0 {
			oldest = append(oldest, key)
		}
		return len(oldest) < 2*trimInterval
	})
	for i := len(oldest) - 1; i >= 0 && err == nil; i-- {
		err = a.changes().remove(ctx, oldest[i])
	}
	return err
}
