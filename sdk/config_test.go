package sdk

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

type common struct {
	Topics []string `json:"topics"`
}

type settings struct {
	common
	Users   map[string]string `json:"users"`
	Timeout time.Duration     `json:"timeout"`
	Retries uint8             `json:"retries,omitempty"`
	Verify  *bool             `json:"verify"`
	Kept    string            `json:"kept"`
}

func TestDecodeConfigTakesValuesAsPeopleWriteThem(t *testing.T) {
	got := settings{Kept: "default"}
	err := DecodeConfig(`{"users": {"ann": 1234, "bo": true, "cy": 1.50}, "timeout": "7d", "retries": "8", "verify": "No", "topics": "a/#", "kept": null}`, &got)
	want := settings{
		common: common{[]string{"a/#"}}, Users: map[string]string{"ann": "1234", "bo": "true", "cy": "1.50"},
		Timeout: 7 * 24 * time.Hour, Retries: 8, Verify: new(false), Kept: "default",
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestDecodeConfigNamesTheKeyAndNotTheValue(t *testing.T) {
	for config, want := range map[string]string{
		`{"user": "hunter2"}`:               `config: unknown key "user"; the keys here are: kept, retries, timeout, topics, users, verify`,
		`{"users": "hunter2"}`:              "config.users: must hold keys",
		`{"users": {"ann": ["hunter2"]}}`:   "config.users.ann: takes one value",
		`{"timeout": 5}`:                    "config.timeout: must be a duration with its unit",
		`{"timeout": "-5s"}`:                "config.timeout: must be a duration",
		`{"retries": 256}`:                  "config.retries: must be a whole number from 0 up",
		`{"verify": "hunter2"}`:             "config.verify: must be true or false",
		`{"topics": ["a", {"hunter2": 1}]}`: "config.topics[1]: takes one value",
		`{"topics": ["a", null]}`:           "config.topics[1]: has no value",
		`{} {"retries": 1}`:                 "config: not JSON",
		`{`:                                 "config: not JSON",
	} {
		err := DecodeConfig(config, new(settings))
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
}
