//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/internal/testrig/weir"
)

// killed is the exit code of a process that a signal ended.
const killed = -1

func TestKillLosesNothingAcknowledged(t *testing.T) {
	weir.Binary(t)
	fleet.Rounds(t, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		b := weir.Start(t, weir.Options{Config: weir.Listeners + fmt.Sprintf("clients: {applications: [%q]}\n", fleet.Applications)})
		broker := fleet.NewSwitch()
		broker.Set(fleet.TCP(b.Addr("mqtt")))
		f := fleet.Start(seed, broker.Dial)
		defer f.Close()

		var startup time.Duration
		for _, life := range append(fleet.Lives(random), fleet.Lives(random)...) {
			if f.Load(life) != nil {
				break // Verify says why
			}
			broker.Set(nil)
			f.Crash(b.Kill)
			if code := b.Process.Wait(); code != killed {
				t.Fatalf("weir had exited by itself, with %d", code)
			}
			for startup > 0 && random.IntN(3) == 0 {
				killWhileStarting(t, b, time.Duration(random.Int64N(int64(startup))))
			}
			began := time.Now()
			b.Restart()
			startup = time.Since(began)
			broker.Set(fleet.TCP(b.Addr("mqtt")))
		}
		f.Verify(t)
	})
}

// killWhileStarting interrupts a recovery, which no client takes part in.
func killWhileStarting(t *testing.T, b *weir.Broker, after time.Duration) {
	t.Helper()
	process := weir.Spawn(t, b.Command())
	<-time.After(after)
	process.Kill()
	if code := process.Wait(); code != killed {
		t.Fatalf("weir exited with %d while it recovered", code)
	}
}
