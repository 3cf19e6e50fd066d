package web

import (
	"crypto/sha256"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// readForm undoes what a browser does to the ends of lines.
func readForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return refusal.Invalidf("the request could not be read (%v). Go back; a form may hold %d MiB.", err, maxFormBytes>>20)
	}
	for _, values := range r.PostForm {
		for i, value := range values {
			value = strings.ReplaceAll(value, "\r\n", "\n")
			values[i] = strings.ToValidUTF8(value, "\ufffd")
		}
	}
	return nil
}

// idempotencyKey is the same for two clicks on one form, and differs once the form has been changed or loaded anew.
func idempotencyKey(form url.Values) string {
	return fmt.Sprintf("page-%.16x", sha256.Sum256([]byte(form.Encode())))
}

// lines are those of a field that are not blank.
func lines(text string) (all []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			all = append(all, line)
		}
	}
	return all
}

// limitsOf reads the fields of a budget. An empty one is zero, which asks for the default.
func limitsOf(form url.Values) (*pb.Limits, error) {
	values := map[string]float64{}
	for _, name := range []string{"cost", "tokens", "calls"} {
		text := strings.TrimSpace(form.Get("max_" + name))
		if text == "" {
			continue
		}
		value, err := strconv.ParseFloat(text, 64)
		inRange := value > 0 && value <= math.MaxUint32
		fractionalCount := name != "cost" && value != math.Trunc(value)
		if err != nil || !inRange || fractionalCount {
			return nil, refusal.Invalidf("%.40q is no limit on %s; give a number above zero, or leave the field empty", text, name)
		}
		values[name] = value
	}
	return &pb.Limits{MaxCost: values["cost"], MaxTokens: uint64(values["tokens"]), MaxModelCalls: uint32(values["calls"])}, nil
}

// typedText is all that a person wrote into a form, for them to copy.
func typedText(form url.Values) string {
	message, err := messageOf(form)
	if err != nil {
		message = joinParagraphs([]string{form.Get("message"), form.Get("comments")})
	}
	paragraphs := []string{form.Get("task"), message}
	if form.Has("summary") {
		paragraphs = append(paragraphs, editorOf(form).paragraphs()...)
	}
	return joinParagraphs(paragraphs)
}

func joinParagraphs(paragraphs []string) string {
	for i, paragraph := range paragraphs {
		paragraphs[i] = strings.TrimSpace(paragraph)
	}
	return strings.Join(slices.DeleteFunc(paragraphs, func(paragraph string) bool { return paragraph == "" }), "\n\n")
}
