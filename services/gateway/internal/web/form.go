package web

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// readForm undoes what a browser does to the ends of lines.
func readForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return refusal.Invalidf("the request could not be read (%v). Go back; a form may hold %d MiB.", err, maxFormBytes>>20)
	}
	for _, values := range r.PostForm {
		for i, value := range values {
			values[i] = strings.ToValidUTF8(strings.ReplaceAll(value, "\r\n", "\n"), "\ufffd")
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
		if err != nil || !inRange || name != "cost" && value != math.Trunc(value) {
			return nil, refusal.Invalidf("%.40q is no limit on %s; give a number above zero, or leave the field empty", text, name)
		}
		values[name] = value
	}
	return &pb.Limits{MaxCost: values["cost"], MaxTokens: uint64(values["tokens"]), MaxModelCalls: uint32(values["calls"])}, nil
}

// A comment is on one line of a diff. The script gathers them into one field, as JSON.
type comment struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	// Removed says that Line is numbered as the file was before, and Since that this means the diff before, not the base.
	Removed bool `json:"removed"`
	Since   bool `json:"since"`
	// Code is the line as it was on the screen.
	Code string `json:"code"`
	Text string `json:"text"`
	// Gate is the one at which it was written.
	Gate string `json:"gate"`
}

// messageOf is a form's message, followed by its comments with their places.
func messageOf(form url.Values) (string, error) {
	var comments []comment
	if field := form.Get("comments"); field != "" {
		if err := json.Unmarshal([]byte(field), &comments); err != nil {
			return "", refusal.Invalidf("the comments on lines could not be read; delete them, and write them again")
		}
	}
	paragraphs := []string{form.Get("message")}
	for _, c := range comments {
		if strings.TrimSpace(c.Text) == "" {
			continue
		}
		place := fmt.Sprintf("%s:%d", prose.Line(c.Path), c.Line)
		if c.Since {
			place += " (a removed line, numbered as in the revision before)"
		} else if c.Removed {
			place += " (a removed line, numbered as before the change)"
		}
		if c.Gate != form.Get("gate") {
			place += " (in an earlier revision)"
		}
		paragraphs = append(paragraphs, fmt.Sprintf("%s\n> %.200s\n%s", place, prose.Line(c.Code), c.Text))
	}
	return joinParagraphs(paragraphs), nil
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
