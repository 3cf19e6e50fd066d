package ui

import (
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/source"
)

// Drift shows how a run's work stands to its base branch.
func (s *Screen) Drift(run *pb.Run, drift *pb.Drift) {
	lines := report.Drift(run, drift)
	finding := lines[0]
	switch drift.GetState() {
	case pb.DriftState_DRIFT_STATE_UP_TO_DATE:
		if run.GetSpec().GetPublish() != nil && !source.IsURL(run.GetSource().GetOrigin()) {
			finding += " The remote may have moved since this clone last fetched."
		}
		finding = Faint(finding)
	case pb.DriftState_DRIFT_STATE_CONFLICTS:
		finding = Red(finding)
	default:
		finding = Yellow(finding)
	}
	s.Prose("", finding)
	s.Print(lines[1:]...)
}
