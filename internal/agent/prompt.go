package agent

import (
	"cmp"
	"embed"
	"io/fs"
	"math"
	"strings"
	"text/template"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

const (
	// maxMapLines bounds the outline of the repository.
	maxMapLines = 150
	// maxInlinedBytes bounds the files that a prompt gives in full.
	maxInlinedBytes = 16_000
	// largeWindow is the context, in tokens, from which the templates' limits on quotes apply in full.
	largeWindow = 64_000
)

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

// Plan is the newest plan.
func (f Facts) Plan() *pb.Plan { return runs.Plan(f.Run) }

// Scope is the paths that may change.
func (f Facts) Scope() []string { return tree.ScopeOf(f.Run) }

// Environment is the sandbox as approved plans have left it.
func (f Facts) Environment() *pb.Environment { return runs.Environment(f.Run) }

// Hosts are those that the executor may reach.
func (f Facts) Hosts() []string { return runs.Hosts(f.Run) }

// VerdictText is the verdict as a person sees it.
func (f Facts) VerdictText() []string { return report.Verdict(f.GetVerdict()) }

// Map outlines the repository.
func (f Facts) Map() string { return Outline(f.View.Paths(), maxMapLines) }

// Planned gives the plan's files with their line numbers, as far as they are few and short. It saves the executor a call.
func (f Facts) Planned() map[string]string {
	var names []string
	for _, step := range f.Plan().GetSteps() {
		names = append(names, step.GetPaths()...)
	}
	return f.short(names)
}

// Mentioned is Planned for the files that the task names.
func (f Facts) Mentioned() map[string]string {
	var names []string
	for word := range strings.FieldsSeq(f.GetSpec().GetTask()) {
		name := strings.TrimLeft(word, "(`'\"")
		name = strings.TrimRight(name, ".,:;!?)`'\"")
		if strings.ContainsAny(name, "./") {
			names = append(names, name)
		}
	}
	return f.short(names)
}

// short gives, with line numbers, those of the named text files that fit in a prompt together.
func (f Facts) short(names []string) map[string]string {
	files := map[string]string{}
	window := int(cmp.Or(f.GetSpec().GetContextWindow(), DefaultWindow))
	budget := min(maxInlinedBytes, window/4)
	for _, name := range names {
		file, err := f.View.Read(name)
		if err != nil || files[name] != "" || file.GetMode() == pb.FileMode_FILE_MODE_LINK || manifest.IsLock(name) {
			continue
		}
		content := file.GetContent()
		if len(content) == 0 || len(content) > budget || tree.Binary(content) {
			continue
		}
		files[name] = Numbered(content, 1, math.MaxInt)
		budget -= len(content)
	}
	return files
}

// Conventions is the repository's AGENTS.md.
func (f Facts) Conventions() string {
	file, err := f.View.Base.Read("AGENTS.md")
	if err == nil && file.GetMode() == pb.FileMode_FILE_MODE_LINK {
		file, err = f.View.Base.Read(linkTarget(file))
	}
	if err != nil {
		return ""
	}
	return string(file.GetContent())
}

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
