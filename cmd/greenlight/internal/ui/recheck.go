package ui

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// entry shows a named value with its lines apart, as they mean something else to a shell when joined.
func (s *Screen) entry(name, value string) {
	for _, line := range prose.Indented("", value) {
		s.Prose("  " + Faint(fmt.Sprintf("%-9s", name)) + line)
		name = ""
	}
}

// Attested shows what a file with a good signature says.
func (s *Screen) Attested(evidence *pb.Evidence, keyID string) {
	run := evidence.GetRun()
	s.Brief(Bold("Evidence of run "+prose.Line(run.GetId())) + "  " + fmt.Sprintf("%.200s", prose.Line(run.GetSpec().GetTask())))
	s.entry("base", run.GetSource().GetBase())
	if run.GetSource().GetUncommittedFiles() > 0 {
		s.entry("", "with uncommitted work in "+runs.Uncommitted(run.GetSource()))
	}
	if len(run.GetEarlier()) > 0 {
		s.entry("", "with the commits of earlier runs, which this file does not attest")
	}
	s.entry("tree", run.GetDiff().GetTree())
	s.entry("commit", run.GetDelivery().GetCommit())
	if runs.ChecksHead(run) {
		s.entry("head", run.GetRange().GetHead())
	}
	if evidence.GetUnapproved() {
		s.entry("approved", "by nobody: this attests only the verdict")
	}
	for _, author := range run.GetPatchAuthors() {
		s.entry("patched", "by "+prose.Line(author.GetActor()))
	}
	for _, decision := range run.GetDecisions() {
		if decision.GetAnswer() == pb.Answer_ANSWER_APPROVE {
			s.entry("approved", "the "+runs.Word(decision.GetGate(), "GATE_")+", by "+prose.Line(decision.GetActor()))
		}
	}
	s.entry("verdict", prose.Line(run.GetVerdict().GetSummary()))
	for _, risk := range run.GetVerdict().GetRisks() {
		s.entry("risk", prose.Line(risk))
	}
	if runs.CallsModels(run.GetSpec()) {
		s.entry("model", prose.Line(strings.Join(runs.Models(run.GetSpec()), ", ")))
		s.entry("spent", report.Spent(run.GetUsage()))
	}
	if fork := run.GetFork(); fork != nil {
		models := strings.Join(fork.GetModels(), ", ")
		s.entry("fork of", prose.Line(fmt.Sprintf("run %s, whose work by %s is not in that spend", fork.GetRunId(), models)))
	}
	s.Print("", "  "+Green("✓")+" signed by "+keyID)
}

// Intent shows all that a recheck is about to run.
func (s *Screen) Intent(spec *pb.RunSpec) {
	environment, patched := spec.GetEnvironment(), spec.GetVerification()
	s.Print("", Bold("To run, on the base and then with the patch"))
	if environment.GetSandbox() == pb.Sandbox_SANDBOX_LOCAL {
		s.entry("sandbox", "local, with no isolation")
	}
	s.entry("image", runs.ImageName(environment))
	s.variables("  arg", environment.GetBuild().GetArgs())
	s.entry("  then", patched.GetImage())
	for _, service := range environment.GetServices() {
		s.entry("service", service.GetName()+": "+service.GetImage()+" "+strings.Join(service.GetCommand(), " "))
		s.variables("  env", service.GetEnv())
	}
	s.entry("workdir", environment.GetWorkdir())
	s.variables("env", environment.GetEnv())
	s.entry("setup", environment.GetSetup())
	s.entry("  then", patched.GetSetup())
	for _, check := range spec.GetChecks() {
		s.entry("check", check)
	}
	hosts := "none for the checks"
	if environment.GetSandbox() == pb.Sandbox_SANDBOX_LOCAL {
		hosts = "any that this machine reaches"
	} else if len(spec.GetAllowHosts()) > 0 {
		hosts = strings.Join(spec.GetAllowHosts(), ", ") + " for the checks"
	}
	if environment.GetSandbox() != pb.Sandbox_SANDBOX_LOCAL && environment.GetSetup()+patched.GetSetup()+environment.GetDockerfile() != "" {
		hosts += "; any public one for setup"
	}
	s.entry("hosts", hosts)
	s.Print("")
}

func (s *Screen) variables(name string, values map[string]string) {
	for _, variable := range slices.Sorted(maps.Keys(values)) {
		s.entry(name, variable+"="+values[variable])
	}
}

// Rechecked shows what came of a recheck.
func (s *Screen) Rechecked(result *pb.Recheck) {
	const most = 20
	s.checks(result.GetVerdict().GetChecks(), "", verdictDetailLines)
	status := func(status pb.TestStatus) string {
		return strings.Replace(runs.Word(status, "TEST_STATUS_"), "unspecified", "absent", 1)
	}
	differences := result.GetDifferences()
	for _, test := range differences[:min(len(differences), most)] {
		attested := status(test.GetAttested())
		found := status(test.GetFound())
		s.Prose(fmt.Sprintf("  %s %s: %s in the run, %s here", Red("≠"), prose.Line(test.GetName()), attested, found))
	}
	if len(differences) > most {
		s.Print(fmt.Sprintf("    and %d more, which --json lists", len(differences)-most))
	}
	if result.GetVerdict() != nil {
		s.Print("")
	}
	switch {
	case result.GetHolds():
		s.Print(Green(Bold("The evidence holds")))
	case len(result.GetFaults()) == 0:
		s.Print(Yellow(Bold("Nothing was run")))
	default:
		s.Print(Red(Bold("The evidence does not hold")))
	}
	for _, fault := range result.GetFaults() {
		s.Prose("  " + prose.Line(fault))
	}
	for _, caveat := range result.GetCaveats() {
		s.Prose("  " + Yellow("Note: "+prose.Line(caveat)))
	}
}
