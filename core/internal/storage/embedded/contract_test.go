package embedded_test

import (
	"testing"

	"github.com/weirmq/weir/core/internal/storage/storagetest"
)

func TestContractOnDisk(t *testing.T) {
	t.Parallel()
	storagetest.Run(t, func(t *testing.T) storagetest.Harness {
		r := onDisk(t)
		return storagetest.Harness{Seams: r.Seams, Reopen: r.reopen}
	})
}

func TestContractWithPowerCuts(t *testing.T) {
	t.Parallel()
	storagetest.Run(t, func(t *testing.T) storagetest.Harness {
		r := inMemory(t)
		return storagetest.Harness{Seams: r.Seams, Reopen: r.reopen, Crash: r.crash}
	})
}
