// Authenticator embeds Weir with an authenticator of its own, which gives each
// device a password derived from its name and keeps it to its own topics.
//
//	FLEET_SECRET=change-me go run ./examples/authenticator
//	password=$(printf pump-1 | openssl dgst -sha256 -hmac change-me -r | cut -d' ' -f1)
//	mosquitto_pub -i pump-1 -u pump-1 -P "$password" -q 1 -t devices/pump-1/state -m on
package main

import (
	"context"
	"encoding/json"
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

	config, err := json.Marshal(fleetConfig{Secret: os.Getenv("FLEET_SECRET")})
	if err != nil {
		log.Fatal(err)
	}
	broker, err := core.New(ctx, core.Options{
		Listeners:  []core.Listener{{Name: "mqtt", Type: "tcp", Address: *address}},
		Extensions: map[string]core.Extension{"fleet": {New: func() sdk.Extension { return &fleet{} }, Config: config}},
		Auth:       core.Auth{Chain: []string{"fleet"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("listening on %s for the fleet", broker.Addr("mqtt"))
	if err := broker.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
