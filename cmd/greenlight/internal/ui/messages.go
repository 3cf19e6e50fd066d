package ui

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// messages lists what people have told a run.
func (s *Screen) messages(run *pb.Run) {
	if len(run.GetMessages()) > 0 {
		s.Print("", Bold("Messages"))
	}
	for _, message := range run.GetMessages() {
		when := message.GetTime().AsTime().Local().Format("Jan _2 15:04")
		heading := fmt.Sprintf("  %s  %d, from %s", when, message.GetNumber(), prose.Line(message.GetActor()))
		// A job that is under way, or was cancelled, has not said what it read.
		known := !runs.Working(run) && run.GetState() != pb.RunState_RUN_STATE_CANCELLED
		if known && message.GetNumber() > run.GetMessagesRead() {
			heading += Yellow(", not read by a model that could act on it")
		}
		s.Prose(heading)
		s.Prose(prose.Indented("    ? ", message.GetQuestion())...)
		s.Prose(prose.Indented("    > ", message.GetText())...)
	}
}

// showMessages shows those that a state has added.
func (f *Feed) showMessages(before, run *pb.Run) {
	for _, message := range run.GetMessages()[len(before.GetMessages()):] {
		f.Screen.Prose("  " + Cyan(fmt.Sprintf("message %d, from %s", message.GetNumber(), prose.Line(message.GetActor()))))
		f.Screen.Prose(prose.Indented("    > ", message.GetText())...)
	}
}

// onlyTells reports whether a state only adds a message, so that the jobs of the one before it go on.
func onlyTells(before, run *pb.Run) bool {
	return runs.Working(before) && len(run.GetMessages()) > len(before.GetMessages())
}

// Unread warns of the messages that came too late for a gate, if any did.
func (s *Screen) Unread(run *pb.Run) {
	if warning := report.Unread(run); warning != nil {
		s.Text(warning)
	}
}

// Question shows what a model has asked, or has written in place of using its tools.
func (s *Screen) Question(run *pb.Run) {
	heading := "The model asks"
	if run.GetCause() != pb.Cause_CAUSE_BLOCKED {
		heading = "The model has stopped"
	}
	s.Print("", Yellow(Bold(heading)))
	s.Prose(prose.Indented("  ", run.GetReason())...)
}
