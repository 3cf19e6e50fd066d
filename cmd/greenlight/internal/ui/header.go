package ui

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// maxUncovered is how many projects without a check the header names.
const maxUncovered = 8

// Header shows what a run was asked, and the settings that it got.
func (s *Screen) Header(run *pb.Run) {
	spec := run.GetSpec()
	s.Brief(Bold("Run "+run.GetId()) + "  " + fmt.Sprintf("%.200s", prose.Line(spec.GetTask())))
	if run.GetSubmitter() != runs.Operator {
		s.field("by", run.GetSubmitter()+", of the tenant "+run.GetTenant())
	}
	s.field("labels", Labels(run))
	s.field("source", origin(run.GetSource()))
	s.field("head", rangeHead(run))
	s.field("follows", follows(run))
	s.field("settings", runs.DescribeDevContainer(spec))
	s.environmentFields(spec.GetEnvironment())
	s.checkFields(spec)
	s.field("hosts", strings.Join(spec.GetAllowHosts(), ", "))
	s.field("push to", spec.GetPublish().GetUrl())
	if runs.CallsModels(spec) {
		s.field("model", strings.Join(runs.Models(spec), ", "))
	}
}

// field shows a named value on one line, unless it is empty.
func (s *Screen) field(name, value string) {
	if value != "" {
		s.Prose("  " + Faint(fmt.Sprintf("%-9s", name)) + prose.Line(value))
	}
}

// follows says what a follow-up builds on, and is empty for any other run.
func follows(run *pb.Run) string {
	if run.GetFollowUp() == nil {
		return ""
	}
	tip := runs.BranchTip(run).GetBase()
	return fmt.Sprintf("run %s, on the branch %s at %.10s", run.GetFollowUp().GetRunId(), run.GetSpec().GetBranch(), tip)
}

// rangeHead is the last commit that a verification judges, and is empty for any other run.
func rangeHead(run *pb.Run) string {
	if run.GetRange() == nil {
		return ""
	}
	return fmt.Sprintf("%.10s %s", run.GetRange().GetHead(), run.GetRange().GetSubject())
}

func origin(source *pb.Source) string {
	text := source.GetOrigin()
	if source.GetHead() != "" {
		text += fmt.Sprintf(" at %.10s", source.GetHead())
	}
	if source.GetUncommittedFiles() > 0 {
		text += ", with uncommitted work in " + runs.Uncommitted(source)
	}
	return text
}

func (s *Screen) environmentFields(environment *pb.Environment) {
	s.field("workdir", environment.GetWorkdir())
	s.field("image", runs.ImageName(environment))
	for _, service := range environment.GetServices() {
		s.field("service", service.GetName()+": "+service.GetImage())
	}
	if environment.GetSandbox() == pb.Sandbox_SANDBOX_LOCAL {
		s.field("sandbox", "local, with no isolation")
	}
	for line := range strings.Lines(environment.GetSetup()) {
		s.field("setup", line)
	}
}

func (s *Screen) checkFields(spec *pb.RunSpec) {
	for _, check := range spec.GetChecks() {
		s.field("check", check)
	}
	if len(spec.GetChecks()) == 0 && !runs.ReadOnly(spec) {
		s.field("check", "none, so the result will be unverified; give one with --check")
	}
	uncovered := project.Uncovered(spec.GetDetection())
	for _, line := range uncovered[:min(len(uncovered), maxUncovered)] {
		s.field("no check", line)
	}
	if more := len(uncovered) - maxUncovered; more > 0 {
		s.field("no check", prose.Count(more, "more project"))
	}
	s.field("targets", strings.Join(spec.GetMustPass(), ", "))
	s.field("may fail", strings.Join(spec.GetKnownFailures(), ", "))
}
