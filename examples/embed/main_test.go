package main

import (
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

func TestMain(m *testing.M) { weir.ExampleMain(m, main) }

func TestSubscriberGetsTheGreeting(t *testing.T) {
	client := wire.Dial(t, weir.StartExample(t), codec.V5)
	client.Connect(codec.Connect{CleanStart: true})
	client.Subscribe("greeting", 1)
	if got := client.Receive(); string(got.Payload) != "hello from Go" || !got.Retain {
		t.Errorf("got %s", wire.Describe(got))
	}
}
