package agent

import (
	"embed"
	"io/fs"
	"strings"
	"text/template"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// largeWindow is the context, in tokens, from which the templates' limits on quotes apply in full.
const largeWindow = 64_000

//go:embed parts.tmpl
var parts embed.FS

// Prompts are a service's templates, which can use those in parts.tmpl.
type Prompts struct{ templates *template.Template }

// MustPrompts parses the files prompts/*.tmpl.
func MustPrompts(files fs.FS) Prompts {
	templates := template.New("").Funcs(template.FuncMap{
		"inc":    func(i int) int { return i + 1 },
		"join":   strings.Join,
		"quote":  prose.Quote,
		"ending": runs.Ending,
		"counts": runs.Counts,
		"ends":   func(size int, text string) string { return cutMiddle(text, size, "") },
	})
	templates = template.Must(templates.ParseFS(parts, "*.tmpl"))
	templates = template.Must(templates.ParseFS(files, "prompts/*.tmpl"))
	return Prompts{templates}
}

// Render fills in the template of a file, named without its ending.
func (p Prompts) Render(name string, facts Subject) (string, error) {
	templates, err := p.templates.Clone()
	if err != nil {
		return "", err
	}
	// The templates' limits are for a large context.
	share := min(1, float64(Window(facts.GetSpec()))/largeWindow)
	quote := func(limit int, text string) string { return prose.Quote(int(share*float64(limit)), text) }
	templates.Funcs(template.FuncMap{"quote": quote})
	var out strings.Builder
	err = templates.ExecuteTemplate(&out, name+".tmpl", facts)
	return strings.TrimSpace(out.String()), err
}

// A Subject is Facts, or something that adds to them.
type Subject interface{ GetSpec() *pb.RunSpec }

// Brief renders NAME-system.tmpl and NAME-task.tmpl.
func (p Prompts) Brief(name string, facts Subject) (brief Brief, err error) {
	brief.System, err = p.Render(name+"-system", facts)
	if err != nil {
		return brief, err
	}
	brief.Task, err = p.Render(name+"-task", facts)
	return brief, err
}
