package access

import (
	"bytes"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weirmq/weir/internal/testrig/fuzzing"
	"github.com/weirmq/weir/sdk"
)

func FuzzStoredGrant(f *testing.F) {
	terms := &sdk.Grant{Publish: &sdk.TopicRules{Allow: []string{"a/#"}, Deny: []string{"a/+"}}, Attributes: map[string]string{"k": "v"}, ExpiresUnixMs: 5}
	f.Add(newGrant("ann", true, terms, &sdk.Certificate{Cn: "c", Issuers: []*sdk.Certificate{{Cn: "ca"}}}).Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first *Grant
		var err error
		if fuzzing.Frugal(t, len(data), func() { first, err = ParseGrant(data) }); err != nil {
			return
		}
		second, err := ParseGrant(first.Append(nil))
		if err != nil {
			t.Fatal(err)
		}
		if a, b := first.inFull(), second.inFull(); !reflect.DeepEqual(a, b) {
			t.Errorf("%+v became %+v", a, b)
		}
		// As encoded, since an empty field of bytes is read back as nil.
		a, _ := first.cert.MarshalVT()
		if b, _ := second.cert.MarshalVT(); !bytes.Equal(a, b) || (first.cert == nil) != (second.cert == nil) {
			t.Errorf("%+v became %+v", first.cert, second.cert)
		}
	})
}

func FuzzGlob(f *testing.F) {
	f.Add("ab*ba*ab", "abbaab")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		reference, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `$`)
		if err == nil && utf8.ValidString(text) && ParseGlob(pattern).Matches(text) != reference.MatchString(text) {
			t.Errorf("it differs from %v", reference)
		}
	})
}
