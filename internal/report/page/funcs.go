package page

import (
	"fmt"
	"html/template"
	"path/filepath"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// templateFuncs each give plain text, which the template escapes.
func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"count":           prose.Count,
		"counts":          runs.Counts,
		"ending":          runs.Ending,
		"passed":          runs.Passed,
		"models":          runs.Models,
		"devContainer":    runs.DescribeDevContainer,
		"image":           runs.ImageName,
		"uncommitted":     runs.Uncommitted,
		"readOnly":        runs.ReadOnly,
		"stillAllowed":    report.Inherited,
		"requests":        report.Requests,
		"edited":          report.Edited,
		"grounds":         report.Grounds,
		"state":           report.State,
		"join":            strings.Join,
		"length":          length,
		"number":          number,
		"title":           Title,
		"clip":            clip,
		"outcome":         report.Outcome,
		"testGroup":       report.TestGroup,
		"testNames":       testNames,
		"grouped":         func(group *pb.TestGroup) bool { return len(testNames(group)) < len(group.GetNames()) },
		"sinceLast":       report.SinceLast,
		"revisionOutcome": report.RevisionOutcome,
		"revisionSize":    report.RevisionSize,
		"revisionMaker":   report.RevisionMaker,
		"size":            report.Size,
		"origin":          origin,
		"word":            runs.Words,
		"date":            func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
		"unnamed":         func(group *pb.TestGroup) int { return int(group.GetCount()) - len(group.GetNames()) },
		"roles":           func() []string { return report.Roles },
		"tokens":          func(usage *pb.Usage) string { return number(usage.GetInputTokens() + usage.GetOutputTokens()) },
		"cost":            cost,
		"checks":          report.Checks,
		"passages":        passages,
		"proofSummary":    report.ProofSummary,
		"mark":            report.Mark,
		"markDetail":      report.MarkDetail,
		"place":           runs.Place,
		"unproven":        runs.UnprovenHunks,
	}
}

func testNames(group *pb.TestGroup) []string { return report.TestNames(group, int(group.GetCount())) }

// length gives a duration to two or three figures.
func length(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

func number(n uint64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func cost(usage *pb.Usage) string {
	dollars := usage.GetCost()
	switch {
	case dollars == 0:
		return "–"
	case dollars < 0.1:
		return fmt.Sprintf("$%.4f", dollars)
	default:
		return fmt.Sprintf("$%.2f", dollars)
	}
}

// origin leaves out the folders above a local repository, as the page is for passing on.
func origin(source *pb.Source) string {
	if filepath.IsAbs(source.GetOrigin()) {
		return filepath.Base(source.GetOrigin())
	}
	return source.GetOrigin()
}
