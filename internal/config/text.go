package config

import (
	"strings"

	"github.com/weirmq/weir/sdk"
)

func decodeText(file string, data []byte) (string, error) {
	text, err := sdk.DecodeText(data)
	if err != nil {
		return "", &problem{at: origin{source: file}, err: err}
	}
	return text, nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
