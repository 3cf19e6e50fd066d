package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Kind says what can be done about an Error.
type Kind int

const (
	// Passing is an outage or a rate limit: the same call may work later.
	Passing Kind = iota
	// Refused needs a person, as when the quota is used up.
	Refused
	// Misconfigured means that the key, the URL or the model's name is at fault.
	Misconfigured
	// Overflow means that the conversation is too long for the model.
	Overflow
)

// An Error is a call that gave no reply.
type Error struct {
	Kind Kind
	// Status is the HTTP status, or zero if there was no answer.
	Status int
	// Wait is how long until a Passing one is worth another try, if that is known.
	Wait time.Duration
	// Window is the limit in tokens that an Overflow named, if it did.
	Window int

	text     string
	timedOut bool
}

func (e *Error) Error() string { return e.text }

func (e Error) after(wait time.Duration) *Error {
	e.Wait = wait
	return &e
}

// explain turns whatever go-openai returned into an Error.
func (e Endpoint) explain(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	if dial, ok := errors.AsType[*net.OpError](err); errors.Is(err, context.DeadlineExceeded) && (!ok || dial.Op != "dial") {
		return &Error{timedOut: true, text: fmt.Sprintf("the model at %s gave no reply within %s; raise --model-timeout, or bound its output with max_tokens in --model-body", e, e.Timeout)}
	}
	if network, ok := errors.AsType[*url.Error](err); ok {
		return &Error{text: fmt.Sprintf("cannot reach the model at %s (check OPENAI_BASE_URL): %v", e, network.Err)}
	}
	// go-openai refuses some requests before it sends them.
	return &Error{Kind: Refused, text: fmt.Sprintf("the model at %s cannot be called: %v", e, err)}
}

var (
	overflow = regexp.MustCompile(`(?i)context[_ ]length[_ ]exceeded|maximum context length|prompt is too long|exceed_context_size|exceeds? the (available )?context` +
		`|input (token count|is too long|tokens exceed)|context (window|size) (is |has been )?exceeded|maximum model length|too many (input )?tokens in` +
		`|model's context length|maximum prompt length|greater than the context length|context window exceeds|exceeded model token limit`)
	window  = regexp.MustCompile(`(?:context length (?:is only|is|of|\()|prompt length is|"n_ctx": ?|tokens > |context size \(|allowed \(|model length of|\(TPM\): Limit) ?(\d{4,8})`)
	noQuota = regexp.MustCompile(`insufficient_quota|credit balance is too low`)
	tags    = regexp.MustCompile(`(?is)<(style|script)\b.*?</(style|script)>|<[^>]*>`)
)

var advice = map[int]string{
	http.StatusUnauthorized: " (check OPENAI_API_KEY)",
	http.StatusForbidden:    " (check OPENAI_API_KEY and --model)",
	http.StatusNotFound:     " (check --model, and that OPENAI_BASE_URL ends before /chat/completions, usually in /v1)",
}

// failure reads an answer that is no reply. status is what it amounts to, which an error inside a 200 gives itself.
func (e Endpoint) failure(response *http.Response, status int, body []byte) *Error {
	f := &Error{Status: status, Wait: retryAfter(response.Header)}
	f.text = fmt.Sprintf("the model at %s answered %s: %.500s%s", e, response.Status, e.hide(message(body)), advice[status])
	switch {
	case status != http.StatusTooManyRequests && overflow.Match(body) || status == http.StatusRequestEntityTooLarge || bytes.Contains(body, []byte("Request too large for")):
		if f.Kind = Overflow; window.Match(body) {
			f.Window, _ = strconv.Atoi(string(window.FindSubmatch(body)[1]))
		}
	case advice[status] != "" || bytes.Contains(body, []byte("requires --jinja")):
		f.Kind = Misconfigured
	case noQuota.Match(body) || status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout && status != http.StatusConflict:
		f.Kind = Refused
	}
	return f
}

func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms")
	if err != nil {
		wait, _ = time.ParseDuration(text + "s")
	}
	if at, err := http.ParseTime(text); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, 0), 24*time.Hour)
}

// message finds the sentence in an error body, in the shapes that servers use.
func message(body []byte) string {
	var object struct {
		Error struct {
			Message  string
			Metadata struct{ Raw string }
		}
	}
	var flat struct{ Error, Message, Detail string }
	inner := bytes.Trim(body, "[] \n") // Gemini sends a list of one
	_, _ = json.Unmarshal(inner, &object), json.Unmarshal(inner, &flat)
	text := cmp.Or(strings.TrimSpace(object.Error.Message+" "+object.Error.Metadata.Raw), flat.Message, flat.Error, flat.Detail, tags.ReplaceAllString(string(body), " "))
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " ")
}
