package model

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// anyOf matches any of some patterns, in any case.
func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
}

// What servers say, by what it means.
var (
	tooLong = anyOf(
		`context[_ ]length[_ ]exceeded`, `maximum (context|model|prompt) length`, `prompt is too long`, `exceed_context_size`,
		`exceeds? (the )?(available )?context`, `input (token count|is too long|tokens exceed)`, `too many (input )?tokens in`,
		`context (window|size) (is |has been )?exceeded`, `context window exceeds`, `model's context length`,
		`(greater|longer) than the context length`, `exceeded model token limit`)
	// overRate is a request that is larger than a whole minute's allowance, so that no wait helps.
	overRate = anyOf(`Request too large for`)
	// windowSize captures the limit that such a refusal names.
	windowSize = regexp.MustCompile(`(?:context length (?:is only|is|of|\()|prompt length is|"n_ctx": ?|tokens > |context size \(` +
		`|allowed \(|model length of|\(TPM\): Limit) ?(\d{4,8})`)
	noFunds = anyOf(
		`insufficient_quota`, `credit balance is too low`, `credit_balance_exhausted`, `spend_limit_(reached|exceeded)`,
		`usage_limit_exceeded`, `specified (workspace )?API usage limits`, `budget_exceeded`, `Budget limit exceeded`)
	filtered = anyOf(`invalid_prompt`, `content_filter`, `content_policy`, `(bio|cyber)_policy`, `was flagged`)
	noStream = anyOf(
		`(cannot|unsupported|not support\w*|not implement\w*)[^.]{0,40}\bstream`,
		`\bstream\w*[^.]{0,40}(unsupported|not supported|not implemented)`)
	badKey     = anyOf(`API_KEY_INVALID`, `API key not valid`, `pass a valid API key`, `Incorrect API key`)
	badModel   = anyOf(`model_not_found`, `not a valid model ID`, `invalid[_ ]model`, `model identifier is invalid`)
	needsJinja = anyOf(`requires --jinja`)
)

// statusCloudflareTimeout is Cloudflare's own 504.
const statusCloudflareTimeout = 524

// Failure reads an answer that is no reply. status is what it amounts to, which an error inside a 200 gives itself.
func (e Endpoint) Failure(response *http.Response, status int, body []byte) *Error {
	failure := &Error{Status: status, Wait: retryAfter(response.Header, body), body: string(body)}
	advice := ""
	switch {
	case status == http.StatusPaymentRequired && failure.Wait > 0: // OpenRouter, while earlier calls settle
		failure.Kind = Transient
	case noFunds.Match(body) || status == http.StatusPaymentRequired || filtered.Match(body) && !tooLong.Match(body):
		failure.Kind = Refused
	case status == http.StatusRequestEntityTooLarge || overRate.Match(body) || tooLong.Match(body) && status != http.StatusTooManyRequests:
		failure.Kind, failure.negotiable = Overflow, true
		if match := windowSize.FindSubmatch(body); match != nil {
			failure.Window, _ = strconv.Atoi(string(match[1]))
		}
	case status == http.StatusUnauthorized || badKey.Match(body):
		failure.Kind, advice = Misconfigured, e.KeySetting()
	case status == http.StatusForbidden:
		failure.Kind, advice = Misconfigured, e.KeySetting()+" and --model"
		failure.negotiable = true
	case badModel.Match(body):
		failure.Kind, advice = Misconfigured, "--model"
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		failure.Kind, advice = Misconfigured, "--model, and "+e.Vendor().path
	case needsJinja.Match(body):
		failure.Kind = Misconfigured
	case status == http.StatusGatewayTimeout || status == statusCloudflareTimeout: // the model may have gone on working
		failure.broken, failure.Usage = true, new(pb.Usage)
	case status == http.StatusNotImplemented || status == http.StatusInternalServerError && noStream.Match(body) || !isTransient(status):
		failure.Kind, failure.negotiable = Refused, true
	}

	said := e.hide(errorMessage(body), response.Request.Header)
	failure.text = fmt.Sprintf("the model at %s answered %s: %.500s", e, response.Status, said)
	if advice != "" {
		failure.text += " (check " + advice + ")"
	}
	return failure
}

func isTransient(status int) bool {
	return status >= 500 || slices.Contains([]int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, status)
}

// errorPaths are where a document or an event holds an error, though the HTTP status was good.
var errorPaths = []string{"error", "choices.0.error", "response.error"}

// errorIn finds such an error. named says that the event's own name was "error".
func (a Answer) errorIn(data []byte, named bool) *Error {
	if !named && !bytes.Contains(data, []byte(`"error"`)) {
		return nil
	}
	details := gjson.ParseBytes(data)
	found := named || details.Get("type").Str == "error"
	for _, path := range errorPaths {
		value := details.Get(path)
		if value.Str != "" || value.IsObject() && len(value.Map()) > 0 {
			details, found = value, true
			break
		}
	}
	if !found {
		return nil
	}
	body := cmp.Or(details.Raw, string(data))
	if details.Type == gjson.String {
		body = details.Str
	}
	return a.Endpoint.Failure(a.response, statusOf(details), []byte(body))
}

// statusByWord is for errors that have a type or a code and no number.
var statusByWord = []struct {
	words  *regexp.Regexp
	status int
}{
	{anyOf(`rate_limit`, `throttling`, `RESOURCE_EXHAUSTED`), http.StatusTooManyRequests},
	{anyOf(`authentication`, `invalid_api_key`), http.StatusUnauthorized},
	{anyOf(`billing`), http.StatusPaymentRequired},
	{anyOf(`permission`), http.StatusForbidden},
	{anyOf(`not_found`), http.StatusNotFound},
	{anyOf(`invalid_`, `validation`), http.StatusBadRequest},
}

// statusOf gives the HTTP status that an error would have had, had it come in time.
func statusOf(details gjson.Result) int {
	code := int(details.Get("code").Int())
	if code >= 400 && code < 600 {
		return code
	}
	words := details.Get("[type,code,status]").Raw
	for _, known := range statusByWord {
		if known.words.MatchString(words) {
			return known.status
		}
	}
	return http.StatusBadGateway
}

// retryDelay is how Gemini says how long to wait, and how OpenAI does inside a stream. A gateway may quote either.
var retryDelay = regexp.MustCompile(`(?:retryDelay\\*": ?\\*"|try again in )((?:[\d.]+(?:ms|s|m|h))+)`)

func retryAfter(header http.Header, body []byte) time.Duration {
	text := header.Get("Retry-After")
	wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms")
	if err != nil {
		wait, _ = time.ParseDuration(text + "s")
	}
	if at, err := http.ParseTime(text); err == nil {
		wait = time.Until(at)
	}
	if match := retryDelay.FindSubmatch(body); match != nil && wait == 0 {
		wait, _ = time.ParseDuration(string(match[1]))
	}
	return min(max(wait, 0), 24*time.Hour)
}

var htmlTags = regexp.MustCompile(`(?is)<(style|script)\b.*?</(style|script)>|<[^>]*>`)

// errorMessage finds the sentence in an error's body, in the shapes that servers use.
func errorMessage(body []byte) string {
	details := gjson.ParseBytes(body)
	if details.IsArray() { // Gemini sends a list of one
		details = details.Get("0")
	}
	if inner := details.Get("error"); inner.IsObject() {
		details = inner
	}
	sentence := strings.TrimSpace(details.Get("message").Str + " " + details.Get("metadata.raw").Str)
	text := cmp.Or(sentence, details.Get("error").Str, details.Get("detail").Str, htmlTags.ReplaceAllString(string(body), " "))
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " ")
}
