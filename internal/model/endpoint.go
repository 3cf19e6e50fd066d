package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"
)

// The APIs through which a model is called.
const (
	Chat      = "chat"
	Responses = "responses"
)

// An Endpoint is where the model is.
type Endpoint struct {
	// BaseURL ends before /chat/completions, and may have a query. Empty means OpenAI's.
	BaseURL string
	APIKey  string
	// API is Chat or Responses. Empty is Chat, unless a model turns out to need the other.
	API string
	// Headers and Body are added to every request. A null in Body takes a field out.
	Headers http.Header
	Body    map[string]any
	// Timeout bounds one HTTP request.
	Timeout time.Duration
	// Patience bounds how long a failing call is tried again.
	Patience time.Duration
	// Known takes the address to be right, even before anything has answered there.
	Known bool
}

// ErrNoEndpoint means that neither a key nor a URL was given.
var ErrNoEndpoint = errors.New("no model endpoint: set OPENAI_API_KEY, or set OPENAI_BASE_URL to an OpenAI-compatible server")

// Check reports what is wrong with the settings, without calling the endpoint.
func (e Endpoint) Check() error {
	if e.BaseURL == "" && e.APIKey == "" {
		return ErrNoEndpoint
	}
	if base := e.base(); base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return errors.New("OPENAI_BASE_URL must be an http or https URL, such as http://localhost:11434/v1")
	}
	return nil
}

func (e Endpoint) base() *url.URL {
	parsed, err := url.Parse(cmp.Or(e.BaseURL, openai.DefaultConfig("").BaseURL))
	if err != nil {
		return &url.URL{}
	}
	parsed.Path = strings.TrimSuffix(strings.TrimRight(parsed.Path, "/"), "/chat/completions")
	return parsed
}

// String is the URL, without a password or a query.
func (e Endpoint) String() string {
	base := e.base()
	base.RawQuery = ""
	return base.Redacted()
}

// dress adds to a request what go-openai does not know of.
func (e Endpoint) dress(request *http.Request) {
	base := e.base()
	if request.URL.RawQuery = base.RawQuery; e.APIKey != "" && (strings.HasSuffix(base.Hostname(), ".azure.com") || base.Query().Has("api-version")) {
		request.Header.Set("Api-Key", e.APIKey)
	}
	maps.Copy(request.Header, e.Headers)
}

// hide takes the secrets out of what a server said.
func (e Endpoint) hide(text string) string {
	password, _ := e.base().User.Password()
	secrets := slices.Concat(append(slices.Collect(maps.Values(e.Headers)), []string{e.APIKey, password})...)
	for name, values := range e.base().Query() {
		if secretName.MatchString(name) {
			secrets = append(secrets, values...)
		}
	}
	for name, value := range e.Body {
		if secretName.MatchString(name) {
			secrets = append(secrets, fmt.Sprint(value))
		}
	}
	for _, secret := range secrets {
		if secret = strings.TrimPrefix(secret, "Bearer "); len(secret) >= 8 {
			text = strings.ReplaceAll(text, secret, "[the key]")
		}
	}
	return text
}

var secretName = regexp.MustCompile(`(?i)(key|token|secret|password|code|sig)$`)
