//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// backupLoad publishes numbered, retained messages until its connection ends, and
// counts those that are acknowledged.
func backupLoad(client *wire.Client, topic string, acknowledged *atomic.Int64) {
	const window, most = 16, 25_000 // all publishers together stay within a mailbox's limits
	for number := 0; number < most; acknowledged.Store(int64(number)) {
		for i := range window {
			m := message(topic, fmt.Sprintf("%-500d", number), true)
			if m.PacketID, number = uint16(i+1), number+1; client.Write(m) != nil {
				return
			}
		}
		for range window {
			packet, err := client.Read()
			if ack, ok := packet.(*codec.Ack); err != nil || !ok || ack.Reason.Failed() {
				return
			}
		}
	}
}

// backupHalfway leaves a QoS 2 message half exchanged on both of its sides, and in a
// group's backlog. It returns the check that another broker delivers it once.
func backupHalfway(t *testing.T, address string) (finishOn func(address string)) {
	t.Helper()
	member, taker, sender := resume(t, address, "member", false), resume(t, address, "taker", false), resume(t, address, "sender", false)
	member.Subscribe("$share/g/job", 2)
	leave(member)
	taker.Subscribe("job", 2)
	job, end := message("job", "once", false), message("job", "end", false)
	job.QoS, job.PacketID = 2, 7
	sender.Send(job)
	sender.AwaitAck(codec.TypePubrec, job.PacketID)
	sent := wire.Expect[*codec.Publish](taker)
	return func(address string) {
		sender := resume(t, address, "sender", true)
		job.Dup = true
		sender.Publish(job)
		sender.Publish(end)
		taker, member := resume(t, address, "taker", true), resume(t, address, "member", true)
		if again := taker.Receive(); !again.Dup || again.PacketID != sent.PacketID {
			t.Errorf("%s came again as %s", wire.Describe(sent), wire.Describe(again))
		}
		expectMessage(t, taker, end)
		expectMessage(t, member, job)
		expectMessage(t, member, end)
	}
}

func TestBackupUnderLoadHasAllThatWasAcknowledged(t *testing.T) {
	b := weir.Start(t, weir.Options{})
	away := resume(t, b.Addr("mqtt"), "away", false)
	away.Subscribe("load/+", 1)
	leave(away)
	token, finishHalfway := newToken(b, "kept", "read-only"), backupHalfway(t, b.Addr("mqtt"))
	var acknowledged, owed [3]atomic.Int64
	for i := range acknowledged {
		go backupLoad(connect(t, b.Addr("mqtt")), fmt.Sprint("load/", i), &acknowledged[i])
	}
	for i := range acknowledged {
		eventually(t, "there is a backlog", func() bool { return acknowledged[i].Load() > 2000 })
	}
	for i := range acknowledged {
		owed[i].Store(acknowledged[i].Load())
	}
	file := filepath.Join(t.TempDir(), "backup")
	finish(t, weir.Spawn(t, toolsCommand(b, "backup", file)))
	toolsExpect(t, b, "GET /audit", "", http.StatusOK, `"operation":"backup"`)
	b.Kill()
	expectFailure(t, toolsCommand(b, "backup", file), "exists")
	expectFailure(t, toolsCommand(b, "backup", file+"2"), "cannot be reached")
	if left, _ := os.ReadDir(filepath.Dir(file)); len(left) != 1 {
		t.Errorf("failed backups have left %v", left)
	}
	expectFailure(t, toolsCommand(b, "restore", file), "not empty")

	restored := weir.Prepare(t, weir.Options{})
	finish(t, weir.Spawn(t, toolsCommand(restored, "restore", file)))
	restored.Restart()
	finishHalfway(restored.Addr("mqtt"))
	expectAnswer(t, restored, token, "GET /retained?filter=load/0", "", http.StatusOK, `"size":500`)
	connect(t, restored.Addr("mqtt")).Publish(message("load/end", "", false))
	back := resume(t, restored.Addr("mqtt"), "away", true)
	counts := map[string]int64{}
	for m := back.Receive(); string(m.Topic) != "load/end"; m = back.Receive() {
		if number, _ := strconv.ParseInt(strings.TrimSpace(string(m.Payload)), 10, 64); number != counts[string(m.Topic)] {
			t.Fatalf("%s has message %d in the place of %d", m.Topic, number, counts[string(m.Topic)])
		}
		counts[string(m.Topic)]++
	}
	for i := range owed {
		if got := counts[fmt.Sprint("load/", i)]; got < owed[i].Load() {
			t.Errorf("publisher %d had %d acknowledged, and the backup has %d", i, owed[i].Load(), got)
		}
	}
}
