package sdk_test

import (
	"strings"
	"testing"

	"github.com/weirmq/weir/sdk"
)

func TestTextReadsAlikeHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{
		"a\né", "a\r\né", "a\ré", "\ufeffa\r\n\ufeffé", "a\n\ufeff\ufeffé",
		"\xff\xfea\x00\r\x00\n\x00\xe9\x00", "\xfe\xff\x00a\x00\n\x00\xe9", "a\x00\n\x00\xe9\x00", "\x00a\x00\n\x00\xe9",
	} {
		if text, err := sdk.DecodeText([]byte(saved)); text != "a\né" || err != nil {
			t.Errorf("%q reads as %q, %v", saved, text, err)
		}
	}
	for _, saved := range []string{"a\n\xe9", "a\nb\x00", "\xff\xfea\x00\n\x00b", "a\x00\n\x00\x3d\xd8b\x00", "a\x00\n\x00\x3d\xd8"} {
		if _, err := sdk.DecodeText([]byte(saved)); err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%q gives %v, not an error about line 2", saved, err)
		}
	}
}
