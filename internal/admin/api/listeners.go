package api

import "context"

// Listener is a place at which this node accepts MQTT clients.
type Listener struct {
	Name    string `json:"name"`
	Type    string `json:"type" enum:"tcp,tls,ws,wss"`
	Address string `json:"address" doc:"As it is bound, so its host may stand for every interface. A proxy or a container may show clients another."`
	Path    string `json:"path,omitempty" doc:"Of a WebSocket's URL."`
}

func (a *api) addListeners() {
	answer(a, route{At: "GET /listeners", Command: "listeners", Summary: "List where this node accepts MQTT clients", Columns: "name type address path"},
		func(context.Context, *none) (page[Listener], error) { return pageOf(a.Listeners, "", same), nil })
}
