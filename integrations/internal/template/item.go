package template

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/weirmq/weir/integrations/internal/envelope"
	"github.com/weirmq/weir/sdk"
)

// Item is a template that a sink fills from a message or an event.
type Item = Template[*sdk.Delivery]

// Items are the placeholders of a sink. Those of a message are empty for an event.
var Items = Fields[*sdk.Delivery]{
	Plain: map[string]func(*sdk.Delivery) string{
		"topic":        func(d *sdk.Delivery) string { return d.Message.GetTopic() },
		"content_type": func(d *sdk.Delivery) string { return d.Message.GetContentType() },
		"qos":          func(d *sdk.Delivery) string { return strconv.Itoa(int(d.Message.GetQos())) },
		"retain":       func(d *sdk.Delivery) string { return strconv.FormatBool(d.Message.GetRetain()) },
		"id":           func(d *sdk.Delivery) string { return cmp.Or(d.Message.GetId(), d.Event.GetId()) },
		"client_id":    func(d *sdk.Delivery) string { return cmp.Or(d.Message.GetClientId(), d.Event.GetClient().GetId()) },
		"username": func(d *sdk.Delivery) string {
			return cmp.Or(d.Message.GetUsername(), d.Event.GetClient().GetUsername())
		},
		"event": envelope.Kind,
		"time":  func(d *sdk.Delivery) string { return envelope.Time(d).Format(envelope.TimeLayout) },
	},
	Keyed: map[string]func(*sdk.Delivery, string) string{
		"property": func(d *sdk.Delivery, name string) string {
			for _, pair := range d.Message.GetUserProperties() {
				if pair.GetName() == name {
					return pair.GetValue()
				}
			}
			return ""
		},
	},
}

// CheckEvents refuses a template that no event could fill, if the sink gets any.
func CheckEvents(key string, t *Item, rule Rule, init *sdk.InitRequest) error {
	if len(init.DeliverEvents) == 0 {
		return nil
	}
	sample := &sdk.Event{Kind: sdk.EventKind_CONNECTED, Id: "x", Client: &sdk.Client{Id: "x", Username: "x"}}
	if _, err := t.Render(&sdk.Delivery{Event: sample}, rule); err != nil {
		return fmt.Errorf("%s: for an event, %w", key, err)
	}
	return nil
}
