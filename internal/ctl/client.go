package ctl

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirmq/weir/internal/admin/api"
	"github.com/weirmq/weir/internal/pemfile"
)

// answerTime is longer than the API takes to give up.
const answerTime = time.Minute

// Client calls one broker's API.
type Client struct {
	url, token string
	web        *http.Client
}

// NewClient returns a Client for the admin server at address, a URL or host:port.
// caFile, if there is one, replaces the system's authorities.
func NewClient(address, token, caFile string) (*Client, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = answerTime
	if caFile != "" {
		authorities, err := pemfile.Roots(caFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{strings.TrimSuffix(strings.TrimSuffix(address, "/"), api.Prefix), token, &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// Request is one call. Its Path is escaped already.
type Request struct {
	Method, Path string
	Query        url.Values
	ContentType  string
	Body         []byte
}

// Open returns the body of a successful answer.
func (c *Client) Open(ctx context.Context, r Request) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, c.url+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = r.Query.Encode()
	request.Header.Set("Authorization", "Bearer "+c.token)
	if len(r.Body) > 0 {
		request.Header.Set("Content-Type", r.ContentType)
	}
	response, err := c.web.Do(request)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf("the broker at %s is not trusted: %w; name its authority with --ca-file, and give a --url with a name in its certificate", c.url, untrusted.Err)
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("the broker at %s cannot be reached: %w; name another with --url or --config", c.url, failure.Err)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, problemIn(response)
}

// Do gives take each JSON document of the answer as it arrives.
func (c *Client) Do(ctx context.Context, r Request, take func(json.RawMessage) error) error {
	body, err := c.Open(ctx, r)
	if err != nil {
		return err
	}
	defer body.Close()
	for documents := json.NewDecoder(body); ; {
		var document json.RawMessage
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("the answer cannot be read: %w", err)
		}
		if err := take(document); err != nil {
			return err
		}
	}
}

func problemIn(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // what came says more than the error
	var problem huma.ErrorModel
	if json.Unmarshal(body, &problem) != nil || problem.Detail == "" {
		problem.Detail = fmt.Sprintf("%.200s", bytes.TrimSpace(body))
	}
	status := response.Status
	if strings.HasSuffix(problem.Detail, strings.ToLower(http.StatusText(response.StatusCode))) {
		status = strconv.Itoa(response.StatusCode)
	}
	lines := []string{escape(status + ": " + problem.Detail)}
	for _, detail := range problem.Errors {
		lines = append(lines, escape(detail.Location+": "+detail.Message))
	}
	return errors.New(strings.Join(lines, "\n"))
}
