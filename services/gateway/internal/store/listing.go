package store

import (
	"fmt"
	"hash/maphash"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	// A list gives only this many bytes of a run's task, reason and origin.
	maxListedTask   = 200
	maxListedReason = 1000
	maxListedOrigin = 500
	// timeDigits is the width of the time at the start of a sort key.
	timeDigits = 20
)

// A listing is a run's entry in the index. It keeps the short form encoded, in a fifth of the memory.
type listing struct {
	sortKey     string
	tenant      string
	submitter   string
	state       pb.RunState
	kind        pb.RunKind
	removeTime  time.Time
	storedBytes uint64
	labels      labelFilter
	firstRunID  string
	short       []byte
	// searchText is what a search reads, in lower case.
	searchText string
	// lacksOrigin is set for a short form that an earlier release wrote.
	lacksOrigin bool
}

func newListing(run *pb.Run) *listing {
	short := shortForm(run)
	l := &listing{
		submitter:   run.GetSubmitter(),
		kind:        run.GetSpec().GetKind(),
		searchText:  searchText(short),
		sortKey:     sortKey(run),
		tenant:      run.GetTenant(),
		state:       run.GetState(),
		storedBytes: run.GetStoredBytes(),
		labels:      labelFilterOf(run.GetSpec().GetLabels()),
		firstRunID:  run.GetFollowUp().GetFirstRunId(),
	}
	l.short, _ = proto.Marshal(short) // what was decoded can be encoded
	if run.GetRemoveTime() != nil {
		l.removeTime = run.GetRemoveTime().AsTime()
	}
	return l
}

func (l *listing) id() string { return l.sortKey[timeDigits:] }

func (l *listing) removed(now time.Time) bool {
	return !l.removeTime.IsZero() && !now.Before(l.removeTime)
}

func (l *listing) hasWords(words []string) bool {
	for _, word := range words {
		if !strings.Contains(l.searchText, word) {
			return false
		}
	}
	return true
}

func searchText(run *pb.Run) string {
	fields := []string{run.GetId(), run.GetSpec().GetTask(), run.GetSource().GetOrigin(), run.GetBranch(), run.GetSubmitter()}
	for key, value := range run.GetSpec().GetLabels() {
		fields = append(fields, key+"="+value)
	}
	return strings.ToLower(strings.Join(fields, " "))
}

// sortKey orders runs by their creation.
func sortKey(run *pb.Run) string {
	return fmt.Sprintf("%0*d%s", timeDigits, run.GetCreateTime().AsTime().UnixNano(), run.GetId())
}

// shortForm is what a list gives of a run.
func shortForm(run *pb.Run) *pb.Run {
	spec := &pb.RunSpec{
		Kind:   run.GetSpec().GetKind(),
		Task:   truncate(run.GetSpec().GetTask(), maxListedTask),
		Labels: run.GetSpec().GetLabels(),
	}
	if !runs.Final(run) {
		limits := run.GetSpec().GetLimits()
		spec.Limits = &pb.Limits{MaxTokens: limits.GetMaxTokens(), MaxCost: limits.GetMaxCost()}
	}
	return &pb.Run{
		Id:          run.GetId(),
		State:       run.GetState(),
		Question:    truncate(run.GetQuestion(), maxListedReason),
		Reason:      truncate(run.GetReason(), maxListedReason),
		Cause:       run.GetCause(),
		Conclusion:  run.GetConclusion(),
		Branch:      run.GetBranch(),
		Usage:       run.GetUsage(),
		CreateTime:  run.GetCreateTime(),
		UpdateTime:  run.GetUpdateTime(),
		RemoveTime:  run.GetRemoveTime(),
		Tenant:      run.GetTenant(),
		Submitter:   run.GetSubmitter(),
		Spec:        spec,
		Source:      &pb.Source{Origin: truncate(run.GetSource().GetOrigin(), maxListedOrigin)},
		StoredBytes: run.GetStoredBytes(),
		FollowUp:    run.GetFollowUp(),
	}
}

func truncate(text string, maxBytes int) string {
	return strings.ToValidUTF8(text[:min(maxBytes, len(text))], "")
}

// A labelFilter is a Bloom filter of labels. In eight bytes, it spares a search from decoding nearly all the runs that lack one.
type labelFilter uint64

const bitsPerLabel = 4

var labelSeed = maphash.MakeSeed()

func labelFilterOf(labels map[string]string) labelFilter {
	var filter labelFilter
	for key, value := range labels {
		hash := maphash.Comparable(labelSeed, [2]string{key, value})
		for range bitsPerLabel {
			filter |= 1 << (hash % 64)
			hash /= 64
		}
	}
	return filter
}

func (f labelFilter) mayHold(other labelFilter) bool { return f&other == other }
