package ui

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// List shows one line for each run.
func (s *Screen) List(all []*pb.Run) {
	const row = "%-12s  %s  %-12s  %s"
	s.Brief(Faint(fmt.Sprintf(row, "ID", fmt.Sprintf("%-22s", "STATE"), "CREATED", "TASK")))
	for _, run := range all {
		s.Brief(fmt.Sprintf(row, run.GetId(), Colour(run)(fmt.Sprintf("%-22s", State(run.GetState()))),
			run.GetCreateTime().AsTime().Local().Format("Jan _2 15:04"), runs.Line(run.GetSpec().GetTask())))
	}
}
