package cli

import (
	"fmt"
	"os"
	"syscall"
	"testing"
)

func TestTheJournalIsToldFromAnInheritedVariable(t *testing.T) {
	_, output, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(output.Fd()), &stat); err != nil {
		t.Fatal(err)
	}
	for stream, want := range map[string]bool{"": false, fmt.Sprint("8:", stat.Ino+1): false, fmt.Sprint("8:", stat.Ino): true} {
		if t.Setenv("JOURNAL_STREAM", stream); isJournal(output) != want {
			t.Errorf("with %q: want %v", stream, want)
		}
	}
}
