package create

import (
	"io"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/policy"
	"github.com/greenlight/greenlight/services/gateway/internal/quota"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
	"github.com/greenlight/greenlight/services/gateway/internal/upkeep"
)

var ann = access.Caller{Name: "ann", Actor: "ann via token", Tenant: "red", Roles: []pb.Role{pb.Role_ROLE_APPROVER}}

// A branchFixture creates, commits and pushes runs on the branch "work" of a real repository. Nothing plans or checks them.
type branchFixture struct {
	*testing.T
	repo      testbed.Repo
	bus       *bus.Bus
	store     *store.Store
	creator   *Creator
	publisher *delivery.Publisher
}

func newBranchFixture(t *testing.T) *branchFixture {
	t.Parallel()
	b, log := testbed.Bus(t), slog.New(slog.DiscardHandler)
	stored := store.New(b, store.Options{Log: log})
	copies := tree.Cache{Dir: t.TempDir(), Bus: b}
	quotas := &quota.Keeper{Runs: stored.Index, Sources: b}
	remotes := delivery.NewRemotes(nil, policy.Policy{}, 0)
	holds := upkeep.Retention{Timer: upkeep.NewTimer(stored.Timers, log), Runs: stored.Runs, Blobs: b, Copies: copies, Log: log}
	sources := delivery.Sources{Remotes: remotes, Quotas: quotas, Holds: holds, Blobs: b}
	specs := Specs{
		Policy:  policy.Policy{Sandboxes: []pb.Sandbox{pb.Sandbox_SANDBOX_LOCAL}},
		Quotas:  quotas,
		Remotes: remotes,
		Sources: copies,
		Models:  Models{Default: "small"},
	}
	creator := &Creator{
		Specs:   specs,
		Sources: sources,
		FollowUps: FollowUps{
			Specs:    specs,
			Lineages: Lineages{Runs: stored.Runs, Index: stored.Index},
			Branches: delivery.Branches{Sources: sources, Copies: copies, Blobs: b},
		},
		Patches: delivery.Committer{Sources: copies, Blobs: b},
		Quotas:  quotas,
		Runs:    stored.Runs,
	}
	repo := testbed.NewRepo(t, testbed.Files{"old": "old\n", "greenlight.yaml": "checks: [make test]\n"})
	publisher := delivery.NewPublisher(remotes, copies, b)
	return &branchFixture{T: t, repo: repo, bus: b, store: stored, creator: creator, publisher: publisher}
}

// remote is a second repository with the same first commit, and its URL.
func (f *branchFixture) remote() (testbed.Repo, string) {
	remote := f.repo.At(f.TempDir())
	remote.Git("clone", "--quiet", f.repo.Dir, ".")
	return remote, remote.Serve(nil)
}

func (f *branchFixture) upload(ref string) *pb.Upload {
	id, err := f.creator.Sources.Upload(f.Context(), ann.Tenant, func(w io.Writer) error {
		return source.Folder(f.Context(), f.repo.Dir, source.Options{Ref: ref}, w)
	})
	require.NoError(f, err)
	return &pb.Upload{UploadId: id, Origin: f.repo.Dir}
}

// first delivers the run that makes the branch.
func (f *branchFixture) first(spec *pb.RunSpec) *pb.Run {
	spec.Task, spec.Branch = "Begin", "work"
	run, err := f.creator.Create(f.Context(), ann, &pb.CreateRunRequest{Spec: spec, Source: &pb.CreateRunRequest_Upload{Upload: f.upload("")}})
	require.NoError(f, err)
	return f.deliver(run, written("first", "1\n"))
}

// followUp asks with no more than an id and a task, or with the repository's copy of the branch too.
func (f *branchFixture) followUp(parent *pb.Run, withCopy bool) (*pb.Run, error) {
	request := &pb.FollowUpRunRequest{RunId: parent.GetId(), Task: "Go on"}
	if withCopy {
		request.Source = &pb.FollowUpRunRequest_Upload{Upload: f.upload("work")}
	}
	return f.creator.FollowUp(f.Context(), ann, request)
}

func (f *branchFixture) mustFollowUp(parent *pb.Run, withCopy bool) *pb.Run {
	f.Helper()
	run, err := f.followUp(parent, withCopy)
	require.NoError(f, err)
	return run
}

func written(path, content string) *pb.Change {
	return &pb.Change{Path: path, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte(content)}
}

// commit takes a run as far as its push.
func (f *branchFixture) commit(run *pb.Run, changes ...*pb.Change) {
	f.Helper()
	step := &pb.Step{Title: "Write"}
	for _, change := range changes {
		step.Paths = append(step.Paths, change.GetPath())
	}
	run.Plans = append(run.Plans, &pb.Plan{Approved: true, Summary: "The plan", Steps: []*pb.Step{step}})
	set, err := f.bus.PutMessage(f.Context(), run.GetId(), &pb.ChangeSet{Changes: changes})
	require.NoError(f, err)
	work := &queue.Work{Record: &pb.Record{Run: run, Changes: set, Execution: &pb.Execution{Changes: set}}}
	inspected, err := f.creator.Patches.Inspect(f.Context(), work)
	require.NoError(f, err)
	run.Decisions = []*pb.Decision{{Answer: pb.Answer_ANSWER_APPROVE, Digest: inspected.GetDiff().GetTree(), Time: timestamppb.Now()}}
	delivered, err := f.creator.Patches.Deliver(f.Context(), work)
	require.NoError(f, err)
	run.Delivery, run.Branch = delivered.GetDelivery(), run.GetSpec().GetBranch()
}

func (f *branchFixture) push(run *pb.Run) error {
	job := &pb.Job{RunId: run.GetId(), Id: "9-publish", Kind: pb.JobKind_JOB_KIND_PUBLISH}
	entries, err := journal.Read(f.Context(), f.bus, job)
	require.NoError(f, err)
	result, err := f.publisher.Publish(f.Context(), &queue.Work{Record: &pb.Record{Run: run, Job: job}, Journal: entries})
	if err == nil {
		run.Delivery = result.GetDelivery()
	}
	return err
}

// deliver takes a run to its end.
func (f *branchFixture) deliver(run *pb.Run, changes ...*pb.Change) *pb.Run {
	f.Helper()
	f.commit(run, changes...)
	if run.GetSpec().GetPublish() != nil {
		require.NoError(f, f.push(run))
	}
	run.State = pb.RunState_RUN_STATE_SUCCEEDED
	f.rewrite(run.GetId(), func(record *pb.Record) { record.Run = run })
	return run
}

// rewrite stores a state of a run with no job.
func (f *branchFixture) rewrite(id string, change func(*pb.Record)) *pb.Record {
	f.Helper()
	record, sequence, err := f.store.Runs.Load(f.Context(), id)
	require.NoError(f, err)
	record.Job = nil
	change(record)
	subject := bus.StateSubject(id)
	_, err = f.bus.Append(f.Context(), subject, subject, sequence, record)
	require.NoError(f, err)
	return record
}

// fetch puts a repository's branch at a run's commit, from its bundle alone.
func (f *branchFixture) fetch(repo testbed.Repo, run *pb.Run) {
	bundle, err := f.bus.Head(f.Context(), run.GetDelivery().GetBundle(), 1<<20)
	require.NoError(f, err)
	folder := repo.At(f.TempDir())
	folder.Write(testbed.Files{"bundle": string(bundle)})
	repo.Git("fetch", "--quiet", folder.Dir+"/bundle", "+"+run.GetBranch()+":"+run.GetBranch())
}

// addByHand commits a file to a repository's branch, and gives its new tip.
func addByHand(repo testbed.Repo, path string) string {
	repo.Git("switch", "--quiet", "work")
	repo.Commit(testbed.Files{path: "by hand\n"})
	repo.Git("switch", "--quiet", "main")
	return repo.Git("rev-parse", "work")
}
