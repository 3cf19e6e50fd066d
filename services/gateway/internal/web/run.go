package web

import (
	"net/http"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/report/page"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/web/links"
)

// A runPage is any of a run's pages.
type runPage struct {
	frame
	Run *pb.Run
	// Path is the run's address, and Cursor the place of this state among its events.
	Path   string
	Cursor uint64
	// Gate names what waits for a person. Each form sends it back.
	Gate     string
	Can      offers
	CanDrift bool
	Stages   []stage
	Budget   []meter
	// Arrived says that the script has gone to this page by itself, so a click may be meant for the page before.
	Arrived bool

	// Each of these is set only for the page that shows it.
	Changes *changes
	History *page.History
	Editor  *planEditor
}

func (s *site) loadRun(r *request) (*runPage, error) {
	got, err := s.api.GetRun(r.Context(), &pb.GetRunRequest{RunId: r.PathValue("id")})
	if status.Code(err) == codes.InvalidArgument || status.Code(err) == codes.NotFound {
		return nil, status.Error(codes.NotFound, "there is no run with that id, or it belongs to another tenant")
	}
	if err != nil {
		return nil, err
	}
	run := got.GetRun()
	return &runPage{
		frame:    frame{Me: r.me, Title: page.Title(run.GetSpec().GetTask())},
		Run:      run,
		Path:     links.Run(run.GetId()),
		Cursor:   got.GetWatchAfter() + 1,
		Gate:     gateOf(run),
		Can:      r.me.offers(run),
		CanDrift: canDrift(run),
		Stages:   stagesOf(run),
		Budget:   budgetOf(run, run.GetUsage()),
	}, nil
}

func (s *site) showRun(w http.ResponseWriter, r *request) error {
	p, err := s.loadRun(r)
	if err != nil {
		return err
	}
	p.Arrived = r.URL.Query().Has("arrived")
	// A link within a gate names that gate, so that nobody takes a newer one for it.
	linked := r.URL.Query().Get("gate")
	if linked != "" && linked != p.Gate {
		p.Notice = movedOnNotice(p.Run, linked)
	}
	return s.renderRun(w, r, http.StatusOK, p)
}

func (s *site) renderRun(w http.ResponseWriter, r *request, code int, p *runPage) (err error) {
	atPlanGate := p.Run.GetState() == pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL
	showsWork := len(p.Run.GetDiff().GetFiles()) > 0 && !runs.Working(p.Run) && !atPlanGate
	if showsWork || r.URL.Query().Has("revision") {
		p.Changes, err = s.readChanges(r, p)
		if err != nil {
			return err
		}
		rememberLayout(w, r)
	}
	s.render(w, code, "run.tmpl", p)
	return nil
}

func (s *site) showTimeline(w http.ResponseWriter, r *request) error {
	p, err := s.loadRun(r)
	if err != nil {
		return err
	}
	trajectory := s.open(r.Context(), &pb.DownloadArtifactRequest{RunId: p.Run.GetId(), Artifact: pb.Artifact_ARTIFACT_TRAJECTORY})
	p.History, err = page.ReadHistory(p.Run, trajectory, time.Now())
	if err != nil {
		return err
	}
	s.render(w, http.StatusOK, "timeline.tmpl", p)
	return nil
}

// showDrift is apart from the run's page, as it waits for the git host.
func (s *site) showDrift(w http.ResponseWriter, r *request) error {
	p, err := s.loadRun(r)
	if err != nil {
		return err
	}
	found, err := s.api.GetDrift(r.Context(), &pb.GetDriftRequest{RunId: p.Run.GetId()})
	if err != nil {
		return err
	}
	s.render(w, http.StatusOK, "drift", report.Drift(p.Run, found.GetDrift())[0])
	return nil
}
