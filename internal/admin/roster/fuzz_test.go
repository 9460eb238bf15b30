package roster

import (
	"bytes"
	"encoding/csv"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func FuzzRead(f *testing.F) {
	f.Add([]byte("sep=;\r\nUser Name;Client ID;password;grant\r\nann;;\"a;b\";\"{\"\"type\"\":\n\"\"device\"\"}\"\r\n"))
	f.Add([]byte("username, password_hash\nbo, $7$x\n"))
	f.Add(bytes.Repeat([]byte("\n"), mostAbove))
	f.Fuzz(func(t *testing.T, data []byte) {
		var entries []Entry
		var err error
		if fuzzing.Frugal(t, 100+len(data)*len(separators), func() { entries, err = Read(data) }); err != nil {
			if !strings.HasPrefix(err.Error(), "line ") {
				t.Errorf("no line is named in: %v", err)
			}
			return
		}
		var plain bytes.Buffer
		rows := csv.NewWriter(&plain)
		_ = rows.Write([]string{username, clientID, password, passwordHash, grant})
		for _, e := range entries {
			_ = rows.Write([]string{e.Username, e.ClientID, e.Password, e.Hash, string(e.Grant)})
		}
		rows.Flush()
		again, err := Read(plain.Bytes())
		same := func(a, b Entry) bool {
			b.Line = a.Line
			return reflect.DeepEqual(a, b)
		}
		if !bytes.Contains(plain.Bytes(), []byte("\ufeff")) && (err != nil || !slices.EqualFunc(entries, again, same)) {
			t.Errorf("%+v became %+v, %v", entries, again, err)
		}
	})
}
