package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weirmq/weir/internal/control"
)

const (
	// BackupPath is the route that `weir backup` calls, which `weir ctl` leaves to it.
	BackupPath = Prefix + "/backup"
	backupType = "application/octet-stream"
)

// addBackup makes it a change, so that it is audited and kept from a read-only
// token: a backup has the hashes of passwords and tokens.
func (a *api) addBackup() {
	op := route{At: "POST /backup", Command: "backup", Summary: "Stream a backup of a single node"}.operation()
	op.Responses = map[string]*huma.Response{"200": {Description: "The backup.", Content: map[string]*huma.MediaType{backupType: {}}}}
	var running sync.Mutex
	huma.Register(a.routes, op, func(ctx context.Context, _ *none) (*huma.StreamResponse, error) {
		if !running.TryLock() {
			return nil, problemOf(control.Conflict("another backup is under way"))
		}
		// Only the start is held to answerTime.
		ctx, cancel := context.WithCancelCause(ctx)
		late := time.AfterFunc(answerTime, func() { cancel(context.DeadlineExceeded) })
		backup, err := a.Broker.Backup(ctx)
		if late.Stop(); err != nil {
			running.Unlock()
			cancel(nil)
			return nil, problemOf(err)
		}
		return &huma.StreamResponse{Body: func(reply huma.Context) {
			defer running.Unlock()
			defer cancel(nil)
			defer backup.Close()
			reply.SetHeader("Content-Type", backupType)
			reply.SetStatus(http.StatusOK)
			_, w := humago.Unwrap(reply)
			size, err := io.Copy(steadyWriter{w}, backup)
			if callerOf(ctx).detail = fmt.Sprintf("%d bytes", size); err != nil {
				callerOf(ctx).detail = fmt.Sprintf("failed after %d bytes: %v", size, err)
			}
		}}, nil
	})
}

// steadyWriter lets an answer take any time, as long as it moves.
type steadyWriter struct{ http.ResponseWriter }

func (w steadyWriter) Write(data []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(answerTime)) // or else the server's holds
	return w.ResponseWriter.Write(data)
}
