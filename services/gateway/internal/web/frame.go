package web

import (
	"net/url"

	"github.com/greenlight/greenlight/internal/report"
)

// A frame is what every whole page is given.
type frame struct {
	Me    person
	Title string
	// Notice says what became of a form, or why the page is not the one that was asked for.
	Notice report.Remark
	// Unsent is the text of a refused form that is not on the page any more.
	Unsent string
	// refused is the form that is shown again, as it was sent.
	refused url.Values
}

// Typed is what a field of a form held when that form was refused.
func (f frame) Typed(form, field string) string {
	if f.refused.Get("form") != form {
		return ""
	}
	return f.refused.Get(field)
}

// Refused reports whether a form is shown again.
func (f frame) Refused(form string) bool { return f.refused.Get("form") == form }
