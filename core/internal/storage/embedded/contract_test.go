package embedded_test

import (
	"testing"

	"github.com/weirmq/weir/core/internal/storage/storagetest"
)

func runContract(t *testing.T, open storagetest.Opener) {
	storagetest.Run(t, open)
	t.Run("Purger", func(t *testing.T) { storagetest.RunPurger(t, open) })
}

func TestContractOnDisk(t *testing.T) {
	t.Parallel()
	runContract(t, func(t *testing.T) storagetest.Harness {
		r := onDisk(t)
		return storagetest.Harness{Seams: r.Seams, Reopen: r.reopen}
	})
}

func TestContractWithPowerCuts(t *testing.T) {
	t.Parallel()
	runContract(t, func(t *testing.T) storagetest.Harness {
		r := inMemory(t)
		return storagetest.Harness{Seams: r.Seams, Reopen: r.reopen, Crash: r.crash}
	})
}
