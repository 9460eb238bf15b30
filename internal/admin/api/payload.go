package api

import "unicode/utf8"

// Payload is embedded wherever a message has one, so that text stays readable and
// other bytes survive.
type Payload struct {
	Text  string `json:"payload,omitempty" doc:"The payload, if it is UTF-8."`
	Bytes []byte `json:"payload_base64,omitempty" doc:"The payload in base64, if it is not."`
}

func payloadOf(data []byte) Payload {
	if utf8.Valid(data) {
		return Payload{Text: string(data)}
	}
	return Payload{Bytes: data}
}
