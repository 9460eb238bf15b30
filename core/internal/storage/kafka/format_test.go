package kafka

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
	testkafka "github.com/weirmq/weir/internal/testrig/kafka"
)

func TestANewerFormatStopsANodeThatIsJoiningAndRefusesTheNext(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, testkafka.Shared(t))
	newer, joining := c.open(t), c.open(t)
	must(t, put(t.Context(), newer, metaSpace, formatKey, strconv.Itoa(storage.Format+1)))
	want := fmt.Sprint("a newer Weir has stored format ", storage.Format+1)

	err := put(t.Context(), joining, storage.Members, "joining", "a heartbeat")
	if wantError(t, err, want); !errors.Is(err, storage.ErrFenced) {
		t.Errorf("%v does not end the node", err)
	}
	_, err = c.tryOpen(t)
	wantError(t, err, want, "upgrade this node")
}
