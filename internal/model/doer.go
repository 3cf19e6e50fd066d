package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/sashabaranov/go-openai"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// maxResponse is far more than any model writes in one reply.
const maxResponse = 16 << 20

type object = map[string]any

// An exchange is one request and its answer. It carries, past go-openai, what that would drop or refuse.
type exchange struct {
	request Request
	habits  habits
	// replayed are the fields of earlier replies that the request sends back.
	replayed []string
	// received is the answer's message, or its list of items, as it came.
	received any
}

type exchangeKey struct{}

func (x *exchange) call(ctx context.Context, api *openai.Client) (*pb.Reply, error) {
	if x.habits.responses {
		return x.respond(ctx, api)
	}
	return x.chat(ctx, api)
}

// replays reports whether a field is to be sent back, and notes that it is.
func (x *exchange) replays(field string) bool {
	if slices.Contains(x.habits.refuses, field) {
		return false
	}
	if !slices.Contains(x.replayed, field) {
		x.replayed = append(x.replayed, field)
	}
	return true
}

// doer sits under go-openai. It completes each request, and makes each answer either an Error or one that go-openai can read.
type doer struct {
	*Client
	http *http.Client
}

func (d *doer) Do(request *http.Request) (*http.Response, error) {
	x, _ := request.Context().Value(exchangeKey{}).(*exchange)
	if err := d.complete(request, x); err != nil {
		return nil, err
	}
	response, err := d.http.Do(request)
	if err != nil {
		return nil, err
	}
	d.reached.Store(true)
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, &url.Error{Err: err}
	}
	answer, _ := decode(body).(object)
	status, said := verdict(response.StatusCode, answer)
	if start := bytes.TrimSpace(body); status == http.StatusNotFound && response.StatusCode/100 == 2 && (len(start) == 0 || start[0] == '{') {
		status = http.StatusBadGateway // no page, but a reply that broke off
	}
	if status != http.StatusOK {
		if said != nil {
			body, _ = json.Marshal(object{"error": said})
		}
		return nil, d.endpoint.failure(response, status, body)
	}
	if x.habits.responses {
		answer = x.tidyResponse(answer)
	} else {
		answer = x.tidyChat(answer)
	}
	body, _ = json.Marshal(answer)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func (d *doer) complete(request *http.Request, x *exchange) error {
	data, err := io.ReadAll(request.Body)
	body, _ := decode(data).(object)
	if err != nil {
		return err
	}
	delete(body, "messages")
	if x.request.Temperature != nil { // go-openai leaves out a zero
		body["temperature"] = *x.request.Temperature
	}
	maps.Copy(body, d.endpoint.Body)
	maps.DeleteFunc(body, func(_ string, value any) bool { return value == nil })
	if data, err = json.Marshal(body); err != nil {
		return err
	}
	if !x.habits.responses { // joined by hand, as the encoder would read every byte again
		data = slices.Concat([]byte(`{"messages":[`), bytes.Join(x.messages(), []byte(",")), []byte("],"), data[1:])
	}
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	request.Body, _ = request.GetBody()
	request.ContentLength = int64(len(data))
	d.endpoint.dress(request)
	return nil
}

// verdict gives the status that an answer amounts to, and any error that it holds behind a 200.
func verdict(status int, answer object) (int, any) {
	if status/100 != 2 {
		return status, nil
	}
	choice := firstChoice(answer)
	for _, said := range []any{answer["error"], choice["error"]} {
		if details, isObject := said.(object); said == nil || said == "" || said == false || isObject && len(details) == 0 {
			continue
		}
		if details, _ := said.(object); details != nil {
			if code, _ := strconv.Atoi(fmt.Sprint(details["code"])); code >= 400 && code < 600 {
				return code, said
			}
		}
		return http.StatusBadGateway, said
	}
	switch {
	case answer == nil: // a web page, as at a wrong address
		return http.StatusNotFound, nil
	case choice["finish_reason"] == "error" || choice["message"] == nil && answer["output"] == nil:
		return http.StatusBadGateway, nil
	}
	return http.StatusOK, nil
}

func firstChoice(answer object) object { return append(objects(answer["choices"]), nil)[0] }

// objects gives those in a JSON list.
func objects(list any) (all []object) {
	items, _ := list.([]any)
	for _, item := range items {
		if o, isObject := item.(object); isObject {
			all = append(all, o)
		}
	}
	return all
}

// decode keeps numbers as they are written, and gives nil for what is not JSON.
func decode(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if decoder.UseNumber(); !json.Valid(data) || decoder.Decode(&value) != nil {
		return nil
	}
	return value
}
