// File-sink is a native plugin that appends messages and client events to a
// file, one JSON object a line. After a crash a line may repeat, with the same id.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/serve"
)

func init() { serve.Register(&sink{}) }

func main() { serve.Main() }

type sink struct {
	Path string `json:"path"`

	writing sync.Mutex
}

func (s *sink) Init(_ context.Context, _ sdk.Host, request *sdk.InitRequest) (*sdk.InitResponse, error) {
	if err := sdk.DecodeConfig(request.Config, s); err != nil {
		return nil, err
	}
	if s.Path == "" {
		return nil, errors.New("config.path: name the file to append to")
	}
	if _, err := os.Stat(filepath.Dir(s.Path)); err != nil {
		return nil, fmt.Errorf("config.path: create its folder first: %w", err)
	}
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_DELIVER}, DeliverFilters: []string{"#"}}, nil
}

// Deliver says DONE only of what is on disk. After an error the broker keeps the
// batch and tries again.
func (s *sink) Deliver(_ context.Context, request *sdk.DeliverRequest) (*sdk.DeliverResponse, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, delivery := range request.Deliveries {
		if err := encoder.Encode(describe(delivery)); err != nil {
			return nil, err
		}
	}
	if err := s.append(lines.Bytes()); err != nil {
		return nil, err
	}
	done := []*sdk.Receipt{{Outcome: sdk.Receipt_DONE}}
	return &sdk.DeliverResponse{Receipts: slices.Repeat(done, len(request.Deliveries))}, nil
}

type line struct {
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	ClientID string    `json:"client_id,omitempty"`
	Event    string    `json:"event,omitempty"`
	Topic    string    `json:"topic,omitempty"`
	Text     string    `json:"payload,omitempty"`
	Binary   []byte    `json:"payload_base64,omitempty"`
}

func describe(delivery *sdk.Delivery) line {
	if e := delivery.Event; e != nil {
		kind := strings.ToLower(e.Kind.String())
		return line{ID: e.Id, Time: time.UnixMilli(e.TimeUnixMs).UTC(), ClientID: e.Client.GetId(), Event: kind, Topic: e.Filter}
	}
	m := delivery.Message
	described := line{ID: m.Id, Time: time.UnixMilli(m.TimeUnixMs).UTC(), ClientID: m.ClientId, Topic: m.Topic}
	if utf8.Valid(m.Payload) {
		described.Text = string(m.Payload)
	} else {
		described.Binary = m.Payload
	}
	return described
}

// append opens the file anew for each batch, so that it can be rotated.
func (s *sink) append(lines []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	file, err := os.OpenFile(s.Path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if info.Size() == 0 {
		err = syncFolder(filepath.Dir(s.Path))
	} else {
		_, err = file.ReadAt(last, info.Size()-1)
	}
	if err != nil {
		return err
	}
	// Half a line from a crash must not swallow the next one.
	if last[0] != '\n' {
		lines = slices.Insert(lines, 0, '\n')
	}
	if _, err := file.Write(lines); err != nil {
		return err
	}
	return file.Sync()
}

// syncFolder makes a new file's name durable. Windows has no such call.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
