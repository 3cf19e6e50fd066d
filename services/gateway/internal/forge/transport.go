package forge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/greenlight/greenlight/internal/prose"
)

const (
	maxRedirects = 10
	// maxAnswer is in bytes. Only a log comes near it.
	maxAnswer = 32 << 20
)

// A StatusError is an answer that is no success.
type StatusError struct {
	Code int
	Body string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%d %s: %.500s", e.Code, http.StatusText(e.Code), prose.Line(e.Body))
}

func hasStatus(err error, codes ...int) bool {
	refused, is := errors.AsType[*StatusError](err)
	return is && slices.Contains(codes, refused.Code)
}

// IsGone reports whether a forge has said that something is not there.
func IsGone(err error) bool { return hasStatus(err, http.StatusNotFound, http.StatusGone) }

// IsRefusal reports whether a forge has turned a request down for what it asks, so that it is of no use to ask again.
func IsRefusal(err error) bool {
	return IsGone(err) || hasStatus(err, http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity)
}

// A transport carries the requests of a forge's own client. It gives the three of them one way
// to sign in, to time out, to wait out a rate limit, to ask conditionally and to fail.
type transport struct {
	next http.RoundTripper
	// api is the only origin that gets the token.
	api       *url.URL
	authorize func(*http.Request) error
	// timeout bounds each try. Zero is no bound.
	timeout time.Duration
	limit   *rateLimit
	cache   etagCache
}

// httpClient sends the project's token to api, in a header and after a prefix.
func (p Project) httpClient(api *url.URL, header, prefix string) *http.Client {
	return p.httpClientWith(api, func(request *http.Request) error {
		token, err := p.token(request.Context())
		request.Header.Set(header, prefix+token)
		return err
	})
}

func (p Project) httpClientWith(api *url.URL, authorize func(*http.Request) error) *http.Client {
	t := &transport{next: p.roundTripper(), api: api, authorize: authorize, timeout: p.Timeout, limit: p.rateLimit()}
	return &http.Client{Transport: t, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if !t.isAPI(next.URL) || len(via) >= maxRedirects {
			return fmt.Errorf("the forge answers %d, and sends the call elsewhere", next.Response.StatusCode)
		}
		return nil
	}}
}

func (t *transport) isAPI(address *url.URL) bool {
	return address.Scheme == t.api.Scheme && address.Host == t.api.Host
}

// RoundTrip sends a request again after a rate limit, as the forge has then done nothing of it.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		body, err = io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
	}
	deadline := time.Now().Add(longestWait)
	for try := 0; ; try++ {
		if err := t.limit.wait(request.Context(), deadline); err != nil {
			return nil, err
		}
		got, err := t.send(request, body)
		if err != nil {
			return nil, err
		}
		if t.limit.observe(got, try) {
			continue
		}
		if got.code >= http.StatusBadRequest {
			return nil, &StatusError{Code: got.code, Body: string(got.body)}
		}
		return got.response(request), nil
	}
}

// An answer is a response that has been read to its end.
type answer struct {
	code   int
	header http.Header
	body   []byte
}

func (a answer) response(to *http.Request) *http.Response {
	return &http.Response{
		StatusCode:    a.code,
		Status:        fmt.Sprint(a.code, " ", http.StatusText(a.code)),
		Header:        a.header.Clone(),
		Body:          io.NopCloser(bytes.NewReader(a.body)),
		ContentLength: int64(len(a.body)),
		Request:       to,
	}
}

func (t *transport) send(original *http.Request, body []byte) (answer, error) {
	request := original.Clone(original.Context())
	if len(body) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	if t.isAPI(request.URL) {
		if err := t.authorize(request); err != nil {
			return answer{}, err
		}
	}
	return t.cache.through(request, t.exchange)
}

func (t *transport) exchange(request *http.Request) (answer, error) {
	if t.timeout > 0 {
		ctx, stop := context.WithTimeout(request.Context(), t.timeout)
		defer stop()
		request = request.WithContext(ctx)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	if len(body) > maxAnswer {
		return answer{}, fmt.Errorf("the forge's answer is over %d MiB", maxAnswer>>20)
	}
	return answer{code: response.StatusCode, header: response.Header, body: body}, err
}
