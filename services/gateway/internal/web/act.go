package web

import (
	"cmp"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// act carries out a form that was sent about a run.
func (s *site) act(w http.ResponseWriter, r *request) error {
	run, err := s.call(r)
	if err != nil {
		return s.showRefusal(w, r, err)
	}
	draft := cmp.Or(r.PostForm.Get("draft"), r.PostForm.Get("form"))
	redirectToRun(w, r, run, r.PathValue("id")+"/"+draft)
	return nil
}

func (s *site) call(r *request) (*pb.Run, error) {
	do, known := actions[r.PostForm.Get("do")]
	if !known {
		return nil, refusal.Invalidf("the form did not say what to do; use one of its buttons")
	}
	message, err := messageOf(r.PostForm)
	if err != nil {
		return nil, err
	}
	a := action{api: s.api, me: r.me, form: r.PostForm, id: r.PathValue("id"), gate: r.PostForm.Get("gate"), message: message}
	return do(a, r.Context())
}

// showRefusal gives a form back as it was sent. If the run has moved on, it gives only the text, so that none answers another gate unread.
func (s *site) showRefusal(w http.ResponseWriter, r *request, refused error) error {
	p, err := s.loadRun(r)
	if err != nil {
		return err
	}
	form := r.PostForm
	p.Notice = refusalNotice(refused)
	stale := form.Get("gate") != "" && form.Get("gate") != p.Gate
	if stale && status.Code(refused) == codes.FailedPrecondition {
		p.Notice = movedOnNotice(p.Run, form.Get("gate"))
		p.Notice.Text = "This page was out of date, so nothing was changed. " + p.Notice.Text
	}
	switch {
	case stale || !p.hasForm(form.Get("form")):
		p.Unsent = typedText(form)
	case form.Get("do") == "edit":
		p.Editor = editorOf(form)
		s.render(w, httpStatus(refused), "editor.tmpl", p)
		return nil
	default:
		p.refused = form
	}
	return s.renderRun(w, r, httpStatus(refused), p)
}

// hasForm reports whether the person is offered a form that takes text.
func (p *runPage) hasForm(name string) bool {
	offered := map[string]bool{
		"review":   p.Can.Revise,
		"continue": p.Can.Continue,
		"tell":     p.Can.Tell,
		"cancel":   p.Can.Cancel,
		"followup": p.Can.FollowUp,
		p.Gate:     p.Can.EditPlan,
	}
	return offered[name]
}
