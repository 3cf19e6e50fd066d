package web

import (
	"net/http"
	"net/url"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

const startTitle = "New run"

// startKinds are those that the form offers.
var startKinds = map[string]pb.RunKind{
	"change": pb.RunKind_RUN_KIND_CHANGE,
	"ask":    pb.RunKind_RUN_KIND_ASK,
	"review": pb.RunKind_RUN_KIND_REVIEW,
}

func (s *site) showStart(w http.ResponseWriter, r *request) error {
	if !r.me.MayStart() {
		return refusal.New(pb.ErrorReason_ERROR_REASON_ROLE, "starting a run needs the role submitter, which an admin can give you")
	}
	s.render(w, http.StatusOK, "start.tmpl", frame{Me: r.me, Title: startTitle})
	return nil
}

func (s *site) start(w http.ResponseWriter, r *request) error {
	var created *pb.CreateRunResponse
	request, err := createRequestOf(r.PostForm)
	if err == nil {
		created, err = s.api.CreateRun(r.Context(), request)
	}
	if err != nil {
		s.render(w, httpStatus(err), "start.tmpl", frame{Me: r.me, Title: startTitle, Notice: refusalNotice(err), refused: r.PostForm})
		return nil
	}
	redirectToRun(w, r, created.GetRun(), "start")
	return nil
}

func createRequestOf(form url.Values) (*pb.CreateRunRequest, error) {
	field := func(name string) string { return strings.TrimSpace(form.Get(name)) }
	limits, err := limitsOf(form)
	if err != nil {
		return nil, err
	}
	spec := &pb.RunSpec{
		Task:        field("task"),
		Kind:        startKinds[field("kind")],
		Environment: &pb.Environment{Image: field("image"), Setup: field("setup")},
		Model:       field("model"),
		Limits:      limits,
	}
	remote := &pb.Remote{Url: field("url"), Ref: field("ref")}
	// The page hides the fields that a kind does not have, but the browser still sends them.
	switch spec.GetKind() {
	case pb.RunKind_RUN_KIND_CHANGE:
		spec.Checks = lines(field("checks"))
		if field("deliver") != "" {
			spec.Publish = &pb.Publish{PullRequest: field("deliver") == "pull"}
		}
	case pb.RunKind_RUN_KIND_REVIEW:
		remote.ReviewBase = field("base")
	case pb.RunKind_RUN_KIND_UNSPECIFIED:
		return nil, refusal.Invalidf("choose a change, a question or a review")
	}
	return &pb.CreateRunRequest{Spec: spec, Source: &pb.CreateRunRequest_Remote{Remote: remote}, IdempotencyKey: idempotencyKey(form)}, nil
}
