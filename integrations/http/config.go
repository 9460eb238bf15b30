package http

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/integrations/internal/envelope"
	"github.com/weirmq/weir/integrations/internal/secure"
	"github.com/weirmq/weir/sdk"
)

const (
	mostConcurrency = 1024
	largestBatch    = 10_000
)

type config struct {
	envelope.Config
	URL       string            `json:"url"`
	Method    string            `json:"method"`
	Headers   map[string]string `json:"headers"`
	Username  string            `json:"username"`
	Password  string            `json:"password"`
	Token     string            `json:"token"`
	TLS       secure.Config     `json:"tls"`
	Signature *struct {
		Secret string `json:"secret"`
		Header string `json:"header"`
	} `json:"signature"`
	// Batch is the most items in a request. 0 is one, without an array around it.
	Batch          int           `json:"batch"`
	Concurrency    int           `json:"concurrency"`
	Timeout        time.Duration `json:"timeout"`
	RejectStatuses []int         `json:"reject_statuses"`
}

func readConfig(text string) (config, error) {
	c := config{Config: envelope.Config{Format: envelope.Wrapped}, Method: http.MethodPost, Concurrency: 8, Timeout: 10 * time.Second}
	if err := sdk.DecodeConfig(text, &c); err != nil {
		return c, err
	}
	// A token from a file or a variable often ends in a line break.
	c.Token = strings.TrimSpace(c.Token)
	switch {
	case c.Token != "" && c.Username+c.Password != "":
		return c, errors.New("config.token: a request has one Authorization; set either it, or username and password")
	case !printable(c.Token):
		return c, errors.New("config.token: holds a control character")
	case strings.Contains(c.Username, ":"):
		return c, errors.New("config.username: Basic authentication allows no colon in it")
	case c.Signature != nil && c.Signature.Secret == "":
		return c, errors.New("config.signature.secret: is required")
	case c.Signature != nil && c.Signature.Header != "" && !headerName.MatchString(c.Signature.Header):
		return c, errors.New("config.signature.header: is not the name of a header")
	case c.Batch < 0 || c.Batch > largestBatch:
		return c, fmt.Errorf("config.batch: must be from 1 to %d", largestBatch)
	case c.Batch > 0 && c.Format == envelope.Raw:
		return c, errors.New("config.batch: a batch is a JSON array of envelopes; remove format: raw")
	case c.Concurrency < 1 || c.Concurrency > mostConcurrency:
		return c, fmt.Errorf("config.concurrency: must be from 1 to %d", mostConcurrency)
	case c.Timeout == 0:
		return c, errors.New("config.timeout: must be more than 0")
	case slices.ContainsFunc(c.RejectStatuses, func(status int) bool { return status < 300 || status > 599 }):
		return c, errors.New("config.reject_statuses: each must be from 300 to 599")
	}
	return c, c.Check()
}

// authorization returns the value of that header, or "".
func (c config) authorization() string {
	switch {
	case c.Token != "":
		return "Bearer " + c.Token
	case c.Username+c.Password != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(c.Username+":"+c.Password))
	}
	return ""
}

// defaultRejections are the statuses that speak of one request. Others speak of
// the server or of this configuration, and will pass or be mended.
func defaultRejections(s *shape) []int {
	statuses := []int{
		http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong,
		http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity, http.StatusRequestHeaderFieldsTooLarge,
	}
	if !s.fixed() {
		// Otherwise one client with an unknown name would hold up the rest.
		statuses = append(statuses, http.StatusNotFound, http.StatusGone)
	}
	return statuses
}
