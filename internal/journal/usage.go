package journal

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Usage is what the job has spent. It takes the same time however long the journal is.
func (j *Journal) Usage() *pb.Usage { return Sum(j.Totals().GetUsage(), nil) }

// spentOn is what one entry adds to a job's usage. The gap before a claim is not working
// time: no worker held the job then. Nor is the gap before a cancel, as none may have.
func spentOn(entry, previous *pb.Entry) *pb.Usage {
	var worked time.Duration
	if previous != nil && entry.GetClaim() == nil && entry.GetCancel() == nil {
		worked = max(0, entry.GetTime().AsTime().Sub(previous.GetTime().AsTime()))
	}
	call := cmp.Or(entry.GetReply().GetUsage(), entry.GetLostCall())
	return Sum(call, &pb.Usage{Duration: durationpb.New(worked)})
}

// Sum adds two usages. Either may be nil.
func Sum(a, b *pb.Usage) *pb.Usage {
	return &pb.Usage{
		ModelCalls:            a.GetModelCalls() + b.GetModelCalls(),
		InputTokens:           a.GetInputTokens() + b.GetInputTokens(),
		OutputTokens:          a.GetOutputTokens() + b.GetOutputTokens(),
		CachedInputTokens:     a.GetCachedInputTokens() + b.GetCachedInputTokens(),
		CacheWriteInputTokens: a.GetCacheWriteInputTokens() + b.GetCacheWriteInputTokens(),
		LostCalls:             a.GetLostCalls() + b.GetLostCalls(),
		Cost:                  a.GetCost() + b.GetCost(),
		Duration:              durationpb.New(a.GetDuration().AsDuration() + b.GetDuration().AsDuration()),
		Estimated:             a.GetEstimated() || b.GetEstimated(),
	}
}

// UsageUntil is Usage for a worker that still holds the job at now.
func (j *Journal) UsageUntil(now time.Time) *pb.Usage {
	entries := j.Entries()
	since := now.Sub(entries[len(entries)-1].GetTime().AsTime())
	return Sum(j.Usage(), &pb.Usage{Duration: durationpb.New(max(0, since))})
}
