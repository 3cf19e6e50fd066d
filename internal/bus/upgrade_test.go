package bus_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func inFormat2(t *testing.T, m proto.Message) []byte {
	body, err := proto.Marshal(m)
	require.NoError(t, err)
	data, err := proto.Marshal(&pb.Envelope{Format: 2, Body: &pb.Envelope_Inline{Inline: body}})
	require.NoError(t, err)
	return data
}

func TestAnOldStateGetsTypedJobs(t *testing.T) {
	execute := pb.JobKind_JOB_KIND_EXECUTE
	old := &pb.Record{
		Paused: &pb.Job{Kind: execute, Resumes: []string{"inherited", "1-execute"}},
		Lanes:  []*pb.Lane{{Job: &pb.Job{Id: "12-execute-3", Kind: execute, Resumes: []string{"inherited"}}}},
	}
	record := new(pb.Record)
	require.NoError(t, testbed.Bus(t).Decode(t.Context(), inFormat2(t, old), record))

	want := &pb.Record{
		Paused: &pb.Job{Kind: execute, Resumes: []string{"1-execute"}},
		Lanes:  []*pb.Lane{{Job: &pb.Job{Id: "12-execute-3", Kind: execute, Number: 12, Attempt: 3}}},
	}
	assert.True(t, proto.Equal(want, record), record)
}

func TestAnOldStatesJudgedWorkIsItsFirstRevision(t *testing.T) {
	b := testbed.Bus(t)
	run := &pb.Run{Diff: &pb.Diff{Tree: "tree"}, Verdict: &pb.Verdict{Outcome: pb.Outcome_OUTCOME_PASSED}}
	record := new(pb.Record)
	require.NoError(t, b.Decode(t.Context(), inFormat2(t, &pb.Record{Run: run}), record))
	require.Len(t, record.GetRun().GetRevisions(), 1)
	assert.Equal(t, "tree", record.GetRun().GetRevisions()[0].GetTree())

	inReview := &pb.Record{Run: run, Job: &pb.Job{Id: "8-review", Kind: pb.JobKind_JOB_KIND_REVIEW}}
	require.NoError(t, b.Decode(t.Context(), inFormat2(t, inReview), record))
	assert.Empty(t, record.GetRun().GetRevisions(), "the review's result will add it")
}

func TestOldEntriesGetTypedFields(t *testing.T) {
	b := testbed.Bus(t)
	read := func(old *pb.Entry) *pb.Entry {
		entry, err := b.DecodeEntry(t.Context(), "greenlight.run.run.executor.4-execute-2.note", inFormat2(t, old))
		require.NoError(t, err)
		return entry
	}
	prompt := func(text string) *pb.Entry { return &pb.Entry{Body: &pb.Entry_Prompt{Prompt: &pb.Prompt{Text: text}}} }

	failed := read(&pb.Entry{Body: &pb.Entry_Note{Note: &pb.Note{Text: "trying again after: no engine"}}})
	assert.Equal(t, "no engine", failed.GetFailure())
	job := &pb.Job{RunId: "run", Id: "4-execute-2", Kind: pb.JobKind_JOB_KIND_EXECUTE, Number: 4, Attempt: 2}
	assert.True(t, proto.Equal(job, failed.GetJob()), failed.GetJob())

	assert.True(t, read(prompt("The user approved.")).GetPrompt().GetFromUser())
	assert.False(t, read(prompt("Your reply called no tool.")).GetPrompt().GetFromUser())

	typed := prompt("The user guide is wrong: fix it")
	typed.Job = job
	assert.False(t, read(typed).GetPrompt().GetFromUser(), "an entry that names its job is taken as it is")
}
