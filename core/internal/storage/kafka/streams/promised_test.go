package streams

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/compat"
)

func TestPromisedEncodings(t *testing.T) {
	entries := []storage.Entry{{Position: 3, Tag: "tag", Body: []byte("first")}, {Position: 7, Tag: "tag", Body: []byte("second")}}
	compat.Encoding(t, "stream's record", encodeRecords(2, time.Unix(0, 5), entries)[0])

	saved := bookmark{place: place{seq: seqAt(1), count: 2, bytes: 3, marks: map[int]uint64{4: 5}}, next: 9, flights: []flight{{6, 7}}, state: []byte("state")}
	compat.Encoding(t, "stream's progress", saved.encode())

	id := storage.MailboxID{1, 15: 2}
	compat.Encoding(t, "stream's names", fmt.Sprintf("%s %x %x", topicName(id), readerBox(id), floorBox(id)))
}
