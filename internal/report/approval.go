package report

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// MaxShownPatch is how many bytes of a patch an approval's text holds.
const MaxShownPatch = 64 << 10

// Approval is the text of the gate at which a run waits, or nil.
// A diff gate needs patchStart, which is the run's patch up to MaxShownPatch, and the like of its interdiff.
func Approval(run *pb.Run, patchStart, interdiffStart []byte) []string {
	lines := gateText(run, patchStart, interdiffStart)
	warning := Unread(run)
	if lines == nil || warning == nil {
		return lines
	}
	return slices.Concat(warning, []string{""}, lines)
}

func gateText(run *pb.Run, patchStart, interdiffStart []byte) []string {
	switch run.GetApproval().GetGate() {
	case pb.Gate_GATE_PLAN:
		return PlanGate(run, runs.Plan(run))
	case pb.Gate_GATE_PATHS:
		return pathRequest(run.GetApproval().GetRequest())
	case pb.Gate_GATE_DIFF:
		return append(sinceLastDiff(run, interdiffStart), diffApproval(run, patchStart)...)
	default:
		return nil
	}
}

func pathRequest(request *pb.PathRequest) []string {
	lines := []string{"The executor asks to widen the plan"}
	lines = append(lines, prose.Indented("  ", request.GetReason())...)
	return append(lines, scopeLabel+paths(request.GetPaths()))
}

func diffApproval(run *pb.Run, patchStart []byte) []string {
	lines := append(Diff(run), "")
	lines = append(lines, Patch(string(patchStart))...)
	size := run.GetDiff().GetPatch().GetSize()
	if size > MaxShownPatch {
		const notice = "That was the first %d of %d KiB. `greenlight diff %s` or DownloadArtifact gives all."
		lines = append(lines, "", fmt.Sprintf(notice, MaxShownPatch>>10, (size+1023)>>10, run.GetId()))
	}
	return lines
}

// Patch is a patch's lines, with what could hide in them spelled out.
func Patch(patch string) []string {
	visible := prose.Visible(strings.TrimSuffix(patch, "\n"))
	return strings.Split(visible, "\n")
}
