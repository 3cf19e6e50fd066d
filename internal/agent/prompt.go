package agent

import (
	"cmp"
	"embed"
	"io/fs"
	"slices"
	"strings"
	"text/template"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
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

// Facts is what the templates know.
type Facts struct {
	*pb.Run
	View *tree.View
	// Guidance is what people said when they continued the run.
	Guidance []string
	// Patch is the start of the work so far.
	Patch string
}

// ReadOnly reports whether the run gives an answer, not a branch.
func (f Facts) ReadOnly() bool { return runs.ReadOnly(f.GetSpec()) }

// Commands reports whether the executor can run commands.
func (f Facts) Commands() bool { return runs.HasSandbox(f.GetSpec()) }

// Throwaway reports whether the planner and the reviewer can.
func (f Facts) Throwaway() bool { return runs.HasThrowaway(f.Run) }

// Files is what the read tools look at.
func (f Facts) Files() Files { return Files{View: f.View, Root: f.Environment().GetWorkspace()} }

// window is the model's context, in tokens.
func (f Facts) window() int { return int(cmp.Or(f.GetSpec().GetContextWindow(), DefaultWindow)) }

// Plan is the newest plan.
func (f Facts) Plan() *pb.Plan { return runs.Plan(f.Run) }

// Scope is the paths that may change.
func (f Facts) Scope() []string { return tree.ScopeOf(f.Run) }

// Environment is the sandbox as approved plans have left it.
func (f Facts) Environment() *pb.Environment { return runs.Environment(f.Run) }

// Hosts are those that the executor may reach.
func (f Facts) Hosts() []string { return runs.Hosts(f.Run) }

// RedBaseline reports whether any check did not pass before the change.
func (f Facts) RedBaseline() bool {
	return slices.ContainsFunc(f.GetBaseline().GetResults(), func(check *pb.CheckResult) bool { return !runs.Passed(check) })
}

// VerdictText is the verdict as a person sees it.
func (f Facts) VerdictText() []string { return report.Verdict(f.GetVerdict()) }

// Review is the diff under review, if any.
func (f Facts) Review() string { return f.View.Text(tree.ReviewPath) }

// Render fills in the template of a file, named without its ending.
func (p Prompts) Render(name string, facts Subject) (string, error) {
	templates, err := p.templates.Clone()
	if err != nil {
		return "", err
	}
	// The templates' limits are for a large context.
	share := min(1, float64(cmp.Or(facts.GetSpec().GetContextWindow(), DefaultWindow))/largeWindow)
	templates.Funcs(template.FuncMap{"quote": func(limit int, text string) string { return prose.Quote(int(share*float64(limit)), text) }})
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
