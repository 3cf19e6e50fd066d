package batches

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"buf.build/go/protovalidate"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/batch"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/start"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
)

// A revision is the repository and the ref that a task starts from.
type revision struct{ repo, ref string }

// A validator finds what would keep lines from starting. It asks git about each repository and revision once.
type validator struct {
	// name is the batch's.
	name  string
	roots map[string]string
	refs  map[revision]bool
	// named are the tasks that name their branch.
	named []*batch.Task
}

// vet completes each task, and adds what is wrong with it to the problems.
func (b *batcher) vet(ctx context.Context, problems batch.Problems) {
	v := &validator{name: b.Name, roots: map[string]string{}, refs: map[revision]bool{}}
	for _, task := range b.Tasks {
		if b.retryFailed && runs.Retryable(task.Run) {
			task.Replaces = task.Run.GetId()
			task.Run = nil
		}
		err := v.complete(ctx, task)
		switch {
		case err != nil:
		case task.Run == nil:
			err = v.checkStart(ctx, task)
		case task.Run.GetSpec().GetLabels()[runs.DigestLabel] != task.Digest():
			err = fmt.Errorf("the batch %s started %s as run %s, and the line or its repository was different then; "+
				"put it back, give it a new id, or start afresh with another --name",
				b.Name, task.ID, task.Run.GetId())
		}
		if err != nil {
			problems[task.Line] = err
		}
	}
}

// complete puts the task and its repository in their one spelling, and checks its spec.
func (v *validator) complete(ctx context.Context, task *batch.Task) (err error) {
	spec := task.Spec
	if spec.GetTask() == "" {
		return errors.New(`it has no task; say what you want, as in {"task": "Fix the typos"}`)
	}
	if strings.Contains(spec.GetTask(), "\x00") {
		return errors.New(`the task holds \u0000; remove it`)
	}
	if app.CheckLabels(map[string]string{runs.TaskLabel: task.ID}) != nil {
		return errors.New("an id is up to 256 bytes of visible text")
	}
	flags := &start.Flags{Spec: spec}
	if err := flags.SetTask(spec.GetTask()); err != nil {
		return err
	}
	if err := checkOwnLabels(spec.GetLabels()); err != nil {
		return err
	}
	task.Repo, err = v.root(ctx, cmp.Or(task.Repo, "."))
	if err != nil {
		return err
	}
	labels := map[string]string{runs.BatchLabel: v.name, runs.TaskLabel: task.ID, runs.DigestLabel: task.Digest()}
	maps.Copy(labels, spec.GetLabels())
	if err := app.CheckLabels(labels); err != nil {
		return err
	}
	return protovalidate.Validate(spec)
}

// root gives a URL as it is, and the top of the repository that a folder is in.
func (v *validator) root(ctx context.Context, repo string) (string, error) {
	if root := v.roots[repo]; root != "" {
		return root, nil
	}
	if start.IsRemote(repo) {
		return repo, source.CheckURL(repo)
	}
	root, err := source.Root(ctx, repo)
	if err != nil {
		return "", err
	}
	v.roots[repo] = root
	return root, nil
}

func checkOwnLabels(labels map[string]string) error {
	for key := range labels {
		if runs.IsBatchLabel(key) {
			return fmt.Errorf("the label %s is the batch's own; name a batch with --name", key)
		}
	}
	return nil
}

// checkStart is for tasks with no run. For the others, the revision may be gone and the branch delivered.
func (v *validator) checkStart(ctx context.Context, task *batch.Task) error {
	repo := git.Repo{Dir: task.Repo}
	local := !source.IsURL(task.Repo)
	branch := task.Spec.GetBranch()
	ref := revision{repo: task.Repo, ref: task.Ref}
	if local && task.Ref != "" && !v.refs[ref] {
		v.refs[ref] = repo.Commit(ctx, task.Ref) != ""
		if !v.refs[ref] {
			return fmt.Errorf("%s has no branch, tag or commit %.100q", task.Repo, task.Ref)
		}
	}
	if branch == "" {
		return nil
	}
	for _, other := range v.named {
		name := other.Spec.GetBranch()
		if other.Repo == task.Repo && (tree.Within(name, branch) || tree.Within(branch, name)) {
			return fmt.Errorf("line %d delivers the branch %s; give this one another", other.Line, name)
		}
	}
	v.named = append(v.named, task)
	if !local {
		return git.CheckBranch(ctx, branch)
	}
	if err := checkout.CheckFree(ctx, repo, branch); err != nil {
		return errors.New(strings.TrimSuffix(err.Error(), " with --branch"))
	}
	return nil
}
