package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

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
	field := cmp.Or(form.Get("comments"), "[]")
	if err := json.Unmarshal([]byte(field), &comments); err != nil {
		return "", refusal.Invalidf("the comments on lines could not be read; delete them, and write them again")
	}
	paragraphs := []string{form.Get("message")}
	for _, c := range comments {
		if strings.TrimSpace(c.Text) != "" {
			paragraphs = append(paragraphs, c.paragraph(form.Get("gate")))
		}
	}
	return joinParagraphs(paragraphs), nil
}

// paragraph is the comment as the model reads it, when it is sent from a gate.
func (c comment) paragraph(gate string) string {
	place := fmt.Sprintf("%s:%d", prose.Line(c.Path), c.Line)
	if c.Since {
		place += " (a removed line, numbered as in the revision before)"
	} else if c.Removed {
		place += " (a removed line, numbered as before the change)"
	}
	if c.Gate != gate {
		place += " (in an earlier revision)"
	}
	return fmt.Sprintf("%s\n> %.200s\n%s", place, prose.Line(c.Code), c.Text)
}
