package model

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

const (
	// maxAnswer is far more than any model writes in one reply, even with an event for each token.
	maxAnswer = 128 << 20
	// maxErrorBody is how much of a failure's body is read.
	maxErrorBody = 1 << 20
	// drainTime is how long the end of a body may trail its last event, for the connection to be kept.
	drainTime = 50 * time.Millisecond
)

var errSilence = errors.New("the endpoint fell silent")

// HTTPClient returns a client whose every failure, of a request or of reading its answer, holds an *Error.
// A status of 400 or more is such a failure.
func (e Endpoint) HTTPClient() *http.Client {
	return &http.Client{Transport: transport{e}, CheckRedirect: dropKeysOnRedirect}
}

// dropKeysOnRedirect does for the vendors' own key headers what net/http does for Authorization.
func dropKeysOnRedirect(request *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	if request.URL.Host != via[0].URL.Host {
		request.Header.Del("Api-Key")
		request.Header.Del("X-Api-Key")
	}
	return nil
}

type transport struct{ endpoint Endpoint }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &timedBody{endpoint: t.endpoint, ctx: ctx, cancel: cancel}
	body.timer = time.AfterFunc(t.endpoint.silenceLimit(), func() { cancel(errSilence) })
	var sent atomic.Bool
	trace := &httptrace.ClientTrace{WroteRequest: func(info httptrace.WroteRequestInfo) { sent.Store(info.Err == nil) }}

	carrier := cmp.Or(t.endpoint.Transport, http.DefaultTransport)
	response, err := carrier.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
	if err != nil {
		defer body.release()
		if sent.Load() {
			return nil, body.failure(err)
		}
		return nil, t.endpoint.unreachable(err)
	}
	body.source = response.Body
	response.Body = body
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	defer body.Close()
	said, _ := io.ReadAll(io.LimitReader(body, maxErrorBody)) // the status is enough to go by
	return nil, t.endpoint.Failure(response, response.StatusCode, said)
}

func (e Endpoint) silenceLimit() time.Duration {
	const forEver = 100 * 365 * 24 * time.Hour
	if e.Timeout <= 0 {
		return forEver
	}
	return e.Timeout
}

// A timedBody ends its request when nothing has arrived for the endpoint's timeout.
type timedBody struct {
	endpoint Endpoint
	source   io.ReadCloser
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	size     int
}

func (b *timedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.endpoint.silenceLimit())
	n, err := b.source.Read(p)
	b.size += n
	switch {
	case b.size > maxAnswer:
		return 0, b.endpoint.tooLarge()
	case err != nil && !errors.Is(err, io.EOF):
		return n, b.failure(err)
	}
	return n, err
}

// failure explains the end of a request that the endpoint had received.
func (b *timedBody) failure(err error) *Error {
	if errors.Is(context.Cause(b.ctx), errSilence) {
		return b.endpoint.timedOut()
	}
	return b.endpoint.Broken(err.Error())
}

func (b *timedBody) Close() error {
	defer b.release()
	b.timer.Reset(drainTime)
	_, _ = io.Copy(io.Discard, b.source)
	return b.source.Close()
}

func (b *timedBody) release() {
	b.timer.Stop()
	b.cancel(nil)
}
