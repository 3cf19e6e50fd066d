package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// spareSteps is how many steps a person can add to a plan. The form has them from the start, as it must work with no script.
const spareSteps = 5

// A planEditor is a plan as the fields of a form. A list has one item on each line.
type planEditor struct {
	Summary, Hosts, Image, Setup string
	Steps                        []stepEditor
}

type stepEditor struct {
	// Number counts from 1, and ends the names of the step's fields.
	Number               int
	Title, Detail, Paths string
	Removed              bool
}

// Blank reports whether nothing is written in the step.
func (s stepEditor) Blank() bool { return strings.TrimSpace(s.Title+s.Detail+s.Paths) == "" }

func (s *site) showPlanEditor(w http.ResponseWriter, r *request) error {
	p, err := s.loadRun(r)
	if err != nil {
		return err
	}
	gate := r.URL.Query().Get("gate")
	if !p.Can.EditPlan || gate != p.Gate {
		http.Redirect(w, r.Request, link(p.Path, nil, "gate", gate), http.StatusSeeOther)
		return nil
	}
	p.Editor = newPlanEditor(runs.Plan(p.Run))
	s.render(w, http.StatusOK, "editor.tmpl", p)
	return nil
}

func newPlanEditor(plan *pb.Plan) *planEditor {
	e := &planEditor{Summary: plan.GetSummary(), Hosts: strings.Join(plan.GetHosts(), "\n"), Image: plan.GetImage(), Setup: plan.GetSetup()}
	for i, step := range plan.GetSteps() {
		paths := strings.Join(step.GetPaths(), "\n")
		e.Steps = append(e.Steps, stepEditor{Number: i + 1, Title: step.GetTitle(), Detail: step.GetDetail(), Paths: paths})
	}
	for range spareSteps {
		e.Steps = append(e.Steps, stepEditor{Number: len(e.Steps) + 1})
	}
	return e
}

func editorOf(form url.Values) *planEditor {
	e := &planEditor{Summary: form.Get("summary"), Hosts: form.Get("hosts"), Image: form.Get("image"), Setup: form.Get("setup")}
	for n := 1; form.Has(fmt.Sprint("title", n)); n++ {
		e.Steps = append(e.Steps, stepEditor{
			Number:  n,
			Title:   form.Get(fmt.Sprint("title", n)),
			Detail:  form.Get(fmt.Sprint("detail", n)),
			Paths:   form.Get(fmt.Sprint("paths", n)),
			Removed: form.Has(fmt.Sprint("remove", n)),
		})
	}
	return e
}

func (e *planEditor) plan() *pb.Plan {
	plan := &pb.Plan{Summary: e.Summary, Hosts: lines(e.Hosts), Image: e.Image, Setup: e.Setup}
	for _, step := range e.Steps {
		if !step.Removed && !step.Blank() {
			plan.Steps = append(plan.Steps, &pb.Step{Title: step.Title, Detail: step.Detail, Paths: lines(step.Paths)})
		}
	}
	return plan
}

// paragraphs are all its texts.
func (e *planEditor) paragraphs() []string {
	all := []string{e.Summary}
	for _, step := range e.Steps {
		all = append(all, step.Title, step.Detail, step.Paths)
	}
	return append(all, e.Hosts, e.Image, e.Setup)
}
