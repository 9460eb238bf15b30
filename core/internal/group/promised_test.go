package group

import (
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/compat"
)

func TestPromisedEncodings(t *testing.T) {
	g := &group{lastLoan: 3, pinned: []pin{{item: item{seq: 4}, member: storage.MailboxID{1, 15: 2}, number: 5}}}
	var progress storage.Progress
	g.Describe(&progress)
	compat.Encoding(t, "group's progress", progress.State)
}
