package environment

import (
	"github.com/charmbracelet/x/ansi"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
)

// ResultOf describes how a command ended.
func ResultOf(command string, exit *guestv1.Exit) *pb.CheckResult {
	return &pb.CheckResult{
		Command:     command,
		ExitCode:    exit.GetCode(),
		TimedOut:    exit.GetTimedOut(),
		OutOfMemory: exit.GetOutOfMemory(),
		Output:      PlainOutput(exit),
	}
}

// PlainOutput is what a command printed, without its colours.
func PlainOutput(exit *guestv1.Exit) string {
	plain := ansi.Strip(agent.Printable(string(exit.GetOutput())))
	return agent.Printable(plain) // Strip can take a byte within a character for the end of a sequence, and leave the rest
}
