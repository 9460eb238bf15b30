// Embed runs a Weir broker inside a Go program, and publishes from that program.
//
//	go run ./examples/embed
//	mosquitto_sub -t greeting
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/sdk"
)

func main() {
	address := flag.String("address", "127.0.0.1:1883", "host:port to listen on")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	broker, err := core.New(ctx, core.Options{
		DataDir:   "weir-data",
		Listeners: []core.Listener{{Name: "mqtt", Type: "tcp", Address: *address}},
	})
	if err != nil {
		log.Fatal(err)
	}
	go greet(ctx, broker)
	if err := broker.Run(ctx); err != nil {
		log.Fatal(err)
	}
}

func greet(ctx context.Context, broker *core.Broker) {
	// Publish returns once the message is on disk.
	err := broker.Publish(ctx, &sdk.Message{Topic: "greeting", Payload: []byte("hello from Go"), Qos: 1, Retain: true})
	if err != nil {
		log.Print(err)
		return
	}
	log.Printf("listening on %s with a greeting", broker.Addr("mqtt"))
}
