package create

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// Lineages finds the runs that have delivered to one branch.
type Lineages struct {
	Runs interface {
		Load(ctx context.Context, id string) (*pb.Record, uint64, error)
	}
	Index interface {
		List(context.Context, store.Query) ([]*pb.Run, string, error)
	}
}

// A lineage is the run that a follow-up names, and those that have delivered on top of it since.
type lineage struct {
	named       *pb.Run
	firstLimits *pb.Limits
	// runs are oldest first, so begin with named.
	runs []*pb.Run
}

func (l Lineages) load(ctx context.Context, id, tenant string) (lineage, error) {
	record, _, err := l.Runs.Load(ctx, id)
	if err != nil {
		return lineage{}, err
	}
	named := record.GetRun()
	if err := checkDelivered(named, tenant); err != nil {
		return lineage{}, err
	}
	line := lineage{named: named, firstLimits: record.GetFirstLimits(), runs: []*pb.Run{named}}
	later, _, err := l.Index.List(ctx, store.Query{
		Sees:       func(other string) bool { return other == tenant },
		States:     []pb.RunState{pb.RunState_RUN_STATE_SUCCEEDED},
		FirstRunID: line.followUp().GetFirstRunId(),
		PageSize:   math.MaxInt,
	})
	if err != nil {
		return lineage{}, err
	}
	for _, short := range slices.Backward(later) {
		if short.GetBranch() == "" || !short.GetCreateTime().AsTime().After(named.GetCreateTime().AsTime()) {
			continue
		}
		record, _, err := l.Runs.Load(ctx, short.GetId())
		if errors.Is(err, store.ErrNotFound) { // its time was up
			continue
		}
		if err != nil {
			return lineage{}, err
		}
		if line.leadsTo(record.GetRun()) {
			line.runs = append(line.runs, record.GetRun())
		}
	}
	return line, nil
}

// unfinished gives the other follow-ups of a new one's branch that have not ended, newest first.
func (l Lineages) unfinished(ctx context.Context, run *pb.Run) (records []*pb.Record, err error) {
	listed, _, err := l.Index.List(ctx, store.Query{
		Sees:       func(tenant string) bool { return tenant == run.GetTenant() },
		FirstRunID: run.GetFollowUp().GetFirstRunId(),
		PageSize:   math.MaxInt,
	})
	if err != nil {
		return nil, err
	}
	for _, short := range slices.DeleteFunc(listed, runs.Final) {
		record, _, err := l.Runs.Load(ctx, short.GetId())
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func checkDelivered(run *pb.Run, tenant string) error {
	id, state := run.GetId(), report.StateName(run.GetState())
	switch {
	case run.GetTenant() != tenant: // sources are stored for a tenant, and the operator can see the runs of all
		return refusal.Invalidf("run %s can be followed up only with a token of its tenant, %s; "+
			"make one with `greenlight token create NAME --role submitter --tenant %[2]s`", id, run.GetTenant())
	case run.GetSpec().GetKind() != pb.RunKind_RUN_KIND_CHANGE:
		return refusal.Precondition("run %s changes no code, so has no branch to follow up; start a change with `greenlight run`", id)
	case !runs.Final(run):
		return refusal.Precondition("only a run that has ended can be followed up. %s", report.NextStep(run))
	case run.GetDelivery() != nil:
		return nil
	case run.GetFollowUp() != nil:
		const text = "run %s delivered nothing (%s); go on from the run before it with `greenlight followup %s TASK`"
		return refusal.Precondition(text, id, state, run.GetFollowUp().GetRunId())
	}
	return refusal.Precondition("run %s delivered no branch (%s); start anew with `greenlight run`", id, state)
}

// leadsTo reports whether a run builds on one of the lineage. Its parent alone does not tell, as that may have been removed.
func (l lineage) leadsTo(run *pb.Run) bool {
	return slices.ContainsFunc(run.GetEarlier(), func(earlier *pb.EarlierRun) bool { return l.find(earlier.GetRunId()) != nil })
}

func (l lineage) find(id string) *pb.Run {
	for _, run := range l.runs {
		if run.GetId() == id {
			return run
		}
	}
	return nil
}

// upTo gives the runs that lead to one, oldest first, and that one.
func (l lineage) upTo(last *pb.Run) (path []*pb.Run) {
	for run := last; run != nil; run = l.find(run.GetFollowUp().GetRunId()) {
		path = append(path, run)
	}
	slices.Reverse(path)
	return path
}

// lastOf names those of some runs that no other builds on. There are several if follow-ups started from the same commit.
func lastOf(delivered []*pb.Run) (ids []string) {
	continued := map[string]bool{}
	for _, run := range delivered {
		for _, earlier := range run.GetEarlier() {
			continued[earlier.GetRunId()] = true
		}
	}
	for _, run := range delivered {
		if !continued[run.GetId()] {
			ids = append(ids, run.GetId())
		}
	}
	return ids
}

// commits are those that Greenlight is known to have put on the branch.
func (l lineage) commits() []string {
	commits := []string{l.followUp().GetFirstCommit()}
	if l.named.GetFollowUp() != nil {
		for _, earlier := range l.named.GetEarlier() {
			commits = append(commits, earlier.GetCommit())
		}
	}
	for _, run := range l.runs {
		commits = append(commits, run.GetDelivery().GetCommit())
	}
	return commits
}

// followUp is what every follow-up of the branch knows of it.
func (l lineage) followUp() *pb.FollowUp {
	return &pb.FollowUp{
		FirstRunId:     cmp.Or(l.named.GetFollowUp().GetFirstRunId(), l.named.GetId()),
		FirstCommit:    cmp.Or(l.named.GetFollowUp().GetFirstCommit(), l.named.GetDelivery().GetCommit()),
		PullRequestUrl: l.pullRequestURL(),
	}
}

func (l lineage) pushed() bool {
	return slices.ContainsFunc(l.runs, func(run *pb.Run) bool {
		return run.GetDelivery().GetPushed() || run.GetFollowUp().GetRemoteTip() != ""
	})
}

// publish is where the newest run that was to be pushed went, or nil.
func (l lineage) publish() (newest *pb.Publish) {
	for _, run := range l.runs {
		newest = cmp.Or(run.GetSpec().GetPublish(), newest)
	}
	return newest
}

func (l lineage) pullRequestURL() (newest string) {
	for _, run := range l.runs {
		newest = cmp.Or(run.GetDelivery().GetPullRequestUrl(), run.GetFollowUp().GetPullRequestUrl(), newest)
	}
	return newest
}
