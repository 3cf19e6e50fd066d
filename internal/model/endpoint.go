package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// The APIs through which a model is called.
const (
	Chat      = "chat"
	Responses = "responses"
	// Messages is Anthropic's API. Bedrock and Vertex are the same API, hosted by Amazon and by Google.
	Messages = "messages"
	Bedrock  = "bedrock"
	Vertex   = "vertex"
)

// A Vendor says how an API is set up.
type Vendor struct {
	// Name is as in OpenTelemetry's gen_ai.provider.name.
	Name string
	// URLVariable and KeyVariable are in the environment. A cloud has no key, but credentials of its own.
	URLVariable, KeyVariable string
	// home is the URL if none is given. A cloud's SDK works that out.
	home string
	// credentials and path are advice, for a refused key and for a wrong URL.
	credentials, path string
}

var (
	openAI = Vendor{
		Name: "openai", URLVariable: "OPENAI_BASE_URL", KeyVariable: "OPENAI_API_KEY", home: "https://api.openai.com/v1",
		path: "that OPENAI_BASE_URL ends before /chat/completions, usually in /v1",
	}
	vendors = map[string]Vendor{
		Messages: {
			Name: "anthropic", URLVariable: "ANTHROPIC_BASE_URL", KeyVariable: "ANTHROPIC_API_KEY", home: "https://api.anthropic.com",
			path: "that ANTHROPIC_BASE_URL ends before /v1/messages",
		},
		Bedrock: {
			Name: "aws.bedrock", URLVariable: "ANTHROPIC_BEDROCK_BASE_URL",
			credentials: "the AWS credentials", path: "AWS_REGION",
		},
		Vertex: {
			Name: "gcp.vertex_ai", URLVariable: "ANTHROPIC_VERTEX_BASE_URL",
			credentials: "GOOGLE_APPLICATION_CREDENTIALS", path: "CLOUD_ML_REGION and ANTHROPIC_VERTEX_PROJECT_ID",
		},
	}
)

// An Endpoint is where the model is.
type Endpoint struct {
	// API is one of the constants above. Empty is Chat, unless a model turns out to need Responses.
	API string
	// BaseURL may have a query. Empty means the vendor's own.
	BaseURL string
	APIKey  string
	// KeyFile, if set, gives the key in place of APIKey. It is called for each request.
	KeyFile func() string
	// Headers and Body are added to every request. A null in Body takes a field out.
	Headers http.Header
	Body    map[string]any
	// Timeout bounds the silence before an answer, and within one. Zero waits for ever.
	Timeout time.Duration
	// Patience bounds how long a failing call is tried again.
	Patience time.Duration
	// Known takes the address to be right, even before anything has answered there.
	Known bool
	// Transport carries the requests. Nil means http.DefaultTransport.
	Transport http.RoundTripper
}

// Vendor is that of the endpoint's API.
func (e Endpoint) Vendor() Vendor { return cmp.Or(vendors[e.API], openAI) }

// Key is the one to send now.
func (e Endpoint) Key() string {
	if e.KeyFile != nil {
		return e.KeyFile()
	}
	return e.APIKey
}

// KeySetting names where the key comes from.
func (e Endpoint) KeySetting() string {
	if e.KeyFile != nil {
		return "--model-key-file"
	}
	return cmp.Or(e.Vendor().KeyVariable, e.Vendor().credentials)
}

// Check reports what is wrong with the settings, without calling the endpoint.
func (e Endpoint) Check() error {
	vendor := e.Vendor()
	if e.BaseURL != "" {
		base := e.URL()
		if base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
			return fmt.Errorf("%s must be an http or https URL, such as http://localhost:11434/v1", vendor.URLVariable)
		}
		return nil
	}
	switch {
	case vendor.KeyVariable == "" || e.Key() != "":
		return nil
	case e.API == "":
		return errors.New("no model endpoint: set OPENAI_API_KEY or ANTHROPIC_API_KEY, " +
			"or set OPENAI_BASE_URL to an OpenAI-compatible server")
	}
	return fmt.Errorf("no model endpoint for --model-api %s: set %s or %s", e.API, vendor.KeyVariable, vendor.URLVariable)
}

// URL is the base URL, without the part of a call's path that people often paste with it.
func (e Endpoint) URL() *url.URL {
	parsed, err := url.Parse(cmp.Or(e.BaseURL, e.Vendor().home))
	if err != nil {
		return &url.URL{}
	}
	suffixes := []string{"/chat/completions", "/responses"}
	if e.API == Messages {
		suffixes = []string{"/messages", "/v1"}
	}
	parsed.Path = strings.TrimRight(parsed.Path, "/")
	for _, suffix := range suffixes {
		parsed.Path = strings.TrimSuffix(parsed.Path, suffix)
	}
	return parsed
}

// String is the URL, without a password or a query. For a cloud's own URL it is the cloud's name.
func (e Endpoint) String() string {
	base := e.URL()
	base.RawQuery = ""
	return cmp.Or(base.Redacted(), e.API)
}

// streams is false if the operator has turned streaming off in Body.
func (e Endpoint) streams() bool {
	value, given := e.Body[Stream]
	return !given || value == true
}

var secretName = regexp.MustCompile(`(?i)(key|token|secret|password|code|sig)$`)

// hide takes the secrets out of what a server said. sent are the headers of the request that it answered.
func (e Endpoint) hide(text string, sent http.Header) string {
	base := e.URL()
	password, _ := base.User.Password()
	secrets := []string{password, sent.Get("Authorization"), sent.Get("X-Api-Key"), sent.Get("X-Amz-Security-Token")}
	for _, values := range e.Headers {
		secrets = append(secrets, values...)
	}
	for name, values := range base.Query() {
		if secretName.MatchString(name) {
			secrets = append(secrets, values...)
		}
	}
	for name, value := range e.Body {
		if secretName.MatchString(name) {
			secrets = append(secrets, fmt.Sprint(value))
		}
	}
	const shortestSecret = 8
	for _, secret := range append(secrets, e.Key()) {
		secret = strings.TrimPrefix(secret, "Bearer ")
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, "[the key]")
		}
	}
	return text
}
