// Package page puts a run into HTML. It writes the report, one file that runs no script and loads nothing,
// and gives the gateway's review page the same templates, style and diffs.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

var (
	//go:embed page.tmpl
	layout string
	//go:embed parts.tmpl
	parts string
	// Style is the style sheet for Parts.
	//
	//go:embed page.css
	Style string
)

const maxFiles = 300

// inReport is what the report shows of a patch.
var inReport = Selection{
	Shows:     func(f *File) bool { return f.Number <= maxFiles },
	Lines:     10_000,
	Bytes:     1 << 20,
	FileLines: 2000,
	LineBytes: 2000,
}

// content is what the report's template is given.
type content struct {
	*History
	Now   time.Time
	Diff  *Diff
	Style template.CSS
	// StyleHash lets the page's policy allow that one style sheet and nothing else.
	StyleHash string
}

// Parts returns a new set of the templates in parts.tmpl, with their functions, to which a page adds its own.
func Parts() *template.Template {
	return template.Must(template.New("parts").Funcs(templateFuncs()).Parse(parts))
}

// Render executes a template, and spells out the characters that could hide in the result or reorder it.
func Render(t *template.Template, data any) (string, error) {
	var page strings.Builder
	if err := t.Execute(&page, data); err != nil {
		return "", err
	}
	// On the whole page, so that no field can be forgotten. It only ever adds backslashes, letters and digits.
	return prose.Visible(page.String()), nil
}

// Write makes the report from a run, its patch and its trajectory. It writes nothing unless it could read all three.
func Write(w io.Writer, run *pb.Run, patch, trajectory io.Reader, now time.Time) error {
	diff, err := ReadDiff(patch, inReport)
	if err != nil {
		return err
	}
	diff.Mark(run.GetVerdict().GetHunkProof())
	history, err := ReadHistory(run, trajectory, now)
	if err != nil {
		return err
	}
	hash := sha256.Sum256([]byte(Style))
	whole := template.Must(Parts().New("page").Parse(layout))
	page, err := Render(whole, content{
		History:   history,
		Now:       now,
		Diff:      diff,
		Style:     template.CSS(Style),
		StyleHash: base64.StdEncoding.EncodeToString(hash[:]),
	})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, page)
	return err
}
