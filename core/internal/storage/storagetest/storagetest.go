// Package storagetest checks an implementation of the storage seams against
// their contract. It assumes nothing else: offsets and Seqs may have gaps, the
// Table's view may trail, and the servers may hold other tests' data.
package storagetest

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// Harness is one test's storage.
type Harness struct {
	// Seams need only the seam under test.
	Seams storage.Seams
	// Reopen closes the storage and opens it again.
	Reopen func() storage.Seams
	// Crash is Reopen after a power cut. It is nil if there is no way to have one.
	Crash func() storage.Seams
}

// Opener makes a Harness, and closes its storage when the test ends.
type Opener func(t *testing.T) Harness

// Run checks all three seams.
func Run(t *testing.T, open Opener) {
	t.Run("Log", func(t *testing.T) { RunLog(t, open) })
	t.Run("Table", func(t *testing.T) { RunTable(t, open) })
	t.Run("Store", func(t *testing.T) { RunStore(t, open) })
}

// fixture is what every case works with.
type fixture struct {
	*testing.T
	storage.Seams
	harness Harness
	ctx     context.Context
	// unique sets this case's names and keys apart from all others.
	unique string
}

type testCase struct {
	name string
	run  func(*fixture)
}

func runCases(t *testing.T, open Opener, cases []testCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			harness := open(t)
			// The deadline only turns a hang into a failure.
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			c.run(&fixture{T: t, Seams: harness.Seams, harness: harness, ctx: ctx, unique: strings.ToLower(rand.Text())})
		})
	}
}

// crash restarts the storage in the harshest way that the harness has.
func (f *fixture) crash() {
	if f.harness.Crash == nil {
		f.reopen()
		return
	}
	f.Seams = f.harness.Crash()
}

func (f *fixture) reopen() { f.Seams = f.harness.Reopen() }

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// pattern returns bytes that differ by seed and do not repeat within a page.
func pattern(seed, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(seed + i + i>>8 + i>>16)
	}
	return data
}
