package model

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/packages/ssestream"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// An Answer is a response with a good status. It may be a stream of events or one whole
// document, whichever was asked for, as some servers ignore the question.
type Answer struct {
	// Endpoint is where it came from.
	Endpoint Endpoint

	response *http.Response
	body     *bufio.Reader
}

// Answer wraps a response of HTTPClient. The caller closes the response's body.
func (e Endpoint) Answer(response *http.Response) Answer {
	return Answer{Endpoint: e, response: response, body: bufio.NewReader(response.Body)}
}

// Streamed waits for the body's start, and reports whether it is server-sent events.
// Some servers and proxies give the wrong content type, so the first bytes decide.
func (a Answer) Streamed() bool {
	start, _ := a.body.Peek(len("event:")) // an error comes again with the next read
	for _, prefix := range []string{"data:", "event:", ":"} {
		if bytes.HasPrefix(start, []byte(prefix)) {
			return true
		}
	}
	declared := strings.HasPrefix(a.response.Header.Get("Content-Type"), "text/event-stream")
	return declared && !bytes.HasPrefix(start, []byte("{"))
}

// Events gives the data of each event of a stream. It skips comments. An event that holds an error ends it with that error.
func (a Answer) Events() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		// The blank line completes a last event that came without one.
		body := io.MultiReader(a.body, strings.NewReader("\n\n"))
		events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(body)})
		begun := false
		for events.Next() {
			data := bytes.TrimSpace(events.Event().Data)
			if failure := a.errorIn(data, events.Event().Type == "error"); failure != nil {
				// A refusal or a rate limit comes before any work, even inside a stream. An outage can come at any time.
				if begun && failure.Kind == Transient && failure.Status != http.StatusTooManyRequests {
					failure.Usage = new(pb.Usage)
				}
				yield(nil, failure)
				return
			}
			if len(data) == 0 {
				continue
			}
			begun = true
			if !yield(data, nil) {
				return
			}
		}
		if err := events.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, a.Endpoint.tooLarge())
		} else if err != nil {
			yield(nil, err)
		}
	}
}

// Document reads a body that is no stream. It fails unless that is a JSON object that holds no error.
func (a Answer) Document() ([]byte, error) {
	data, err := io.ReadAll(a.body)
	if err != nil {
		return nil, err
	}
	data = bytes.TrimSpace(data)
	if failure := a.errorIn(data, false); failure != nil {
		return nil, failure
	}
	switch {
	case len(data) > 0 && data[0] != '{': // a web page, as at a wrong address
		return nil, a.Endpoint.Failure(a.response, http.StatusNotFound, data)
	case !json.Valid(data):
		return nil, a.Unusable("a reply that broke off")
	}
	return data, nil
}

// Unusable is the error for an answer that holds no reply.
func (a Answer) Unusable(what string) *Error {
	failure := a.Endpoint.Broken("it answered " + a.response.Status + " with " + what)
	failure.Status = http.StatusBadGateway
	return failure
}

// NoFinishReason is the error for a stream that was closed properly, but never said why the reply ended.
func (a Answer) NoFinishReason() *Error {
	failure := a.Unusable("a stream that gave no finish reason")
	failure.noFinishReason = true
	return failure
}
