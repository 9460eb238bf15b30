package http

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	// longestReply bounds a reply's headers, and what is read of its body.
	longestReply = 64 << 10
	longestWait  = time.Hour
)

// refusal is a reply other than success.
type refusal struct {
	status int
	says   string
	wait   time.Duration
}

func (r *refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", r.status, http.StatusText(r.status)))
	switch {
	case r.status/100 == 3:
		return text + "; redirects are not followed, so set url to where it leads"
	case r.says != "":
		return fmt.Sprintf("%s: %.200q", text, r.says)
	}
	return text
}

// send makes one request.
func (w *webhook) send(ctx context.Context, h head, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, w.config.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, h.method, h.url, bytes.NewReader(body))
	if err != nil {
		return w.withoutURL(err)
	}
	for name, value := range h.headers {
		request.Header.Set(name, value)
	}
	if signature := w.config.Signature; signature != nil {
		mac := hmac.New(sha256.New, []byte(signature.Secret))
		mac.Write(body)
		request.Header.Set(cmp.Or(signature.Header, "X-Weir-Signature"), fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	reply, err := w.client.Do(request)
	if err != nil {
		return w.withoutURL(err)
	}
	defer reply.Body.Close()
	// The status decides, even if the body is endless or breaks off.
	says, err := io.ReadAll(io.LimitReader(reply.Body, longestReply))
	if reply.StatusCode/100 == 2 {
		return nil
	}
	if err != nil {
		says = nil // it may end in half a secret
	}
	return &refusal{reply.StatusCode, strings.TrimSpace(w.secrets.hide(string(says))), retryAfter(reply.Header.Get("Retry-After"))}
}

// withoutURL keeps a key in the path or query out of the log.
func (w *webhook) withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("no answer in time")
	}
	// It may quote a reply that is malformed.
	return fmt.Errorf("%s: %s", w.shape.origin, w.secrets.hide(err.Error()))
}

// retryAfter reads seconds or a date.
func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestWait)
	}
	if when, err := http.ParseTime(value); err == nil {
		return min(max(time.Until(when), 0), longestWait)
	}
	return 0
}
