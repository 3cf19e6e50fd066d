package model

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A Kind says what can be done about an Error.
type Kind int

const (
	// Transient is an outage or a rate limit: the same call may work later.
	Transient Kind = iota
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
	// Status is the HTTP status that the answer amounts to, or zero if there was none.
	Status int
	// Wait is how long until a Transient one is worth another try, if that is known.
	Wait time.Duration
	// Window is the limit in tokens that an Overflow named, if it did.
	Window int
	// Usage is set if the call may have been billed. It is empty if the endpoint did not say for how much.
	Usage *pb.Usage

	text string
	// body is all that the endpoint said.
	body string
	// negotiable means that the request might be taken without some optional part.
	negotiable bool
	// silent means that the timeout ended the call, and broken that something on the way did.
	silent, broken bool
	// noFinishReason means that a stream was closed properly, but never said why the reply ended.
	noFinishReason bool
}

func (e *Error) Error() string { return e.text }

// after is a copy with a wait.
func (e Error) after(wait time.Duration) *Error {
	e.Wait = wait
	return &e
}

// forPerson is a copy for a call that is no longer worth trying.
func (e Error) forPerson() *Error {
	e.Kind = Refused
	if e.broken {
		e.text += fmt.Sprintf("; that was %d times in a row, so look for a proxy that cuts long calls", maxLostTries)
	}
	return &e
}

// Broken is the error for a call that the endpoint had received, and that ended before its reply did.
func (e Endpoint) Broken(how string) *Error {
	text := fmt.Sprintf("the reply of the model at %s was lost: %s", e, how)
	return &Error{text: text, broken: true, Usage: new(pb.Usage)}
}

// Declined is the error for a reply that a content filter stopped. The same request would be stopped again.
func (e Endpoint) Declined(reason string, usage *pb.Usage) *Error {
	text := fmt.Sprintf("the model at %s declined to answer (%.200s); reword the task with `continue -m`, or use another model", e, reason)
	return &Error{Kind: Refused, Status: http.StatusOK, text: text, Usage: usage}
}

// Unconfigured is the error for settings with which no call can be made.
func (e Endpoint) Unconfigured(err error) *Error {
	return &Error{Kind: Misconfigured, text: fmt.Sprintf("the model at %s cannot be called: %v", e, err)}
}

func (e Endpoint) timedOut() *Error {
	text := fmt.Sprintf("the model at %s sent nothing for %s; raise --model-timeout if it needs longer", e, e.Timeout)
	return &Error{text: text, silent: true, Usage: new(pb.Usage)}
}

func (e Endpoint) tooLarge() *Error {
	text := fmt.Sprintf("the model at %s sent far more than any reply holds; bound its output with max_tokens in --model-body", e)
	return &Error{Kind: Refused, text: text, Usage: new(pb.Usage)}
}

func (e Endpoint) unreachable(err error) *Error {
	return &Error{text: fmt.Sprintf("cannot reach the model at %s (check %s): %v", e, e.Vendor().URLVariable, err)}
}

// explain turns whatever a provider returned into an Error.
func (e Endpoint) explain(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	if network, ok := errors.AsType[*url.Error](err); ok {
		return e.unreachable(network.Err)
	}
	// The SDKs refuse some requests before they send them.
	failure := e.Unconfigured(err)
	failure.Kind = Refused
	return failure
}
