package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/cenkalti/backoff/v5"
)

// An Error is a call that gave no reply.
type Error struct {
	// Status is the HTTP status, or zero if there was no answer.
	Status int

	text       string
	retryAfter int // seconds
	outOfQuota bool
}

func (e *Error) Error() string { return e.text }

// Misconfigured reports whether the key, the URL or the model's name is at fault.
func (e *Error) Misconfigured() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden || e.Status == http.StatusNotFound
}

// forRetry tells the retry loop whether and when to try again.
func (e *Error) forRetry() error {
	passing := e.Status < 400 || e.Status >= 500 || e.Status == http.StatusTooManyRequests || e.Status == http.StatusRequestTimeout
	switch {
	case !passing || e.outOfQuota:
		return backoff.Permanent(e)
	case e.retryAfter > 0:
		return backoff.RetryAfter(e.retryAfter)
	}
	return e
}

// explain turns whatever go-openai returned into an Error. A nil err is a reply with no message.
func (e Endpoint) explain(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	if network, ok := errors.AsType[*url.Error](err); ok {
		return &Error{text: fmt.Sprintf("cannot reach the model at %s (check OPENAI_BASE_URL): %v", e, network.Err)}
	}
	return &Error{text: fmt.Sprintf("the model at %s gave no usable reply: %v", e, cmp.Or(err, errors.New("it has no choices")))}
}

// doer reads failures before go-openai does, which would lose their headers and blank their message.
type doer struct {
	endpoint Endpoint
	client   *http.Client
}

func (d *doer) Do(request *http.Request) (*http.Response, error) {
	response, err := d.client.Do(request)
	if err != nil || response.StatusCode < 400 {
		return response, err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough without it
	said := message(body)
	if key := d.endpoint.APIKey; len(key) >= 8 {
		said = strings.ReplaceAll(said, key, "[the key]")
	}
	failure := &Error{
		Status: response.StatusCode, outOfQuota: strings.Contains(string(body), "insufficient_quota"),
		text: fmt.Sprintf("the model at %s answered %s: %.500s%s", d.endpoint, response.Status, said, advice[response.StatusCode]),
	}
	failure.retryAfter, _ = strconv.Atoi(response.Header.Get("Retry-After"))
	return nil, failure
}

var advice = map[int]string{
	http.StatusUnauthorized: " (check OPENAI_API_KEY)",
	http.StatusForbidden:    " (check OPENAI_API_KEY and --model)",
	http.StatusNotFound:     " (check --model, and that OPENAI_BASE_URL ends before /chat/completions, usually in /v1)",
}

// message finds the sentence in an error body, in the shapes that servers use.
func message(body []byte) string {
	var object struct{ Error struct{ Message string } }
	var flat struct{ Error, Message, Detail string }
	_, _ = json.Unmarshal(body, &object), json.Unmarshal(body, &flat)
	text := cmp.Or(object.Error.Message, flat.Message, flat.Error, flat.Detail, string(body))
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " ")
}
