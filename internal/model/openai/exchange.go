package openai

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/sashabaranov/go-openai"

	"github.com/greenlight/greenlight/internal/model"
)

type object = map[string]any

// An exchange is one request and its answer. go-openai makes the request, and the exchange sits below
// it as its HTTP client. It adds what go-openai's types cannot hold, and keeps the answer unread:
// go-openai would drop the model's reasoning, and take a stream that broke off for one that ended.
type exchange struct {
	endpoint model.Endpoint
	// fields are set in the request's body.
	fields object
	// listName is the field of the body that holds the conversation, and list its items, already encoded.
	listName string
	list     [][]byte

	response *http.Response
}

// newExchange sets the fields that both APIs have.
func newExchange(endpoint model.Endpoint, call *model.Call) *exchange {
	// go-openai never sees the model's name. It would refuse by that name what many servers take.
	fields := object{"model": call.Model, "stream": call.Use(model.Stream)}
	if call.Temperature != nil { // go-openai leaves out a zero
		fields["temperature"] = *call.Temperature
	}
	if call.CacheKey != "" && call.Use("prompt_cache_key") {
		fields["prompt_cache_key"] = call.CacheKey
	}
	return &exchange{endpoint: endpoint, fields: fields}
}

func (x *exchange) client() *sdk.Client {
	base := x.endpoint.URL()
	base.RawQuery = ""
	config := sdk.DefaultConfig(x.endpoint.Key())
	config.BaseURL, config.HTTPClient = base.String(), x
	return sdk.NewClientWithConfig(config)
}

// Do implements go-openai's HTTPDoer.
func (x *exchange) Do(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodPost {
		if err := x.setBody(request); err != nil {
			return nil, err
		}
	}
	x.setHeaders(request)
	response, err := x.endpoint.HTTPClient().Do(request)
	if err != nil {
		return nil, err
	}
	x.response = response
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func (x *exchange) answer() model.Answer { return x.endpoint.Answer(x.response) }

func (x *exchange) close() {
	if x.response != nil {
		_ = x.response.Body.Close()
	}
}

func (x *exchange) setBody(request *http.Request) error {
	var made map[string]json.RawMessage
	if err := json.NewDecoder(request.Body).Decode(&made); err != nil {
		return err
	}
	body := object{}
	for name, value := range made {
		body[name] = value
	}
	maps.Copy(body, x.fields)
	maps.Copy(body, x.endpoint.Body)
	maps.DeleteFunc(body, func(name string, value any) bool { return value == nil || name == x.listName })
	rest, err := json.Marshal(body)
	if err != nil {
		return err
	}

	// Joined by hand, as the encoder would read every byte of the conversation again.
	data := slices.Concat([]byte(`{"`+x.listName+`":[`), bytes.Join(x.list, []byte(",")), []byte("],"), rest[1:])
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	request.Body = io.NopCloser(bytes.NewReader(data))
	request.ContentLength = int64(len(data))
	return nil
}

func (x *exchange) setHeaders(request *http.Request) {
	base := x.endpoint.URL()
	request.URL.RawQuery = base.RawQuery
	if x.fields["stream"] == true {
		request.Header.Set("Accept", "text/event-stream, application/json")
	}
	isAzure := strings.HasSuffix(base.Hostname(), ".azure.com") || base.Query().Has("api-version")
	if key, given := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer "); given && isAzure {
		request.Header.Set("Api-Key", key)
	}
	maps.Copy(request.Header, x.endpoint.Headers)
}

// encode is for values that are made of strings, lists, maps and valid JSON, and so cannot fail.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
