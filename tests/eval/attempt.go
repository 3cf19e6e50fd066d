package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// An attempt is one task, in a folder of its own.
type attempt struct {
	task
	dir string
}

func (a attempt) repo() string { return filepath.Join(a.dir, "repo") }

func (a attempt) make(ctx context.Context) (r result) {
	repo, err := a.create(ctx, a.repo())
	if err != nil {
		return result{err: err}
	}
	var answer string
	if *other != "" {
		agent := exec.CommandContext(ctx, "sh", "-c", *other)
		agent.Dir, agent.Env = a.repo(), append(os.Environ(), "TASK="+a.text)
		answer, r.err = a.output(agent)
	} else {
		r.run, r.err = a.greenlight(ctx, append(a.arguments(), "--repo", a.repo(), "--image", *image, "--auto-approve", "all")...)
		if r.run.GetApproval() != nil { // changed tests need a person, and some tasks ask for them
			r.run, r.err = a.greenlight(ctx, "approve", r.run.GetId())
		}
		answer = r.run.GetSummary()
		if r.run.GetBranch() != "" {
			_, r.err = repo.Run(ctx, "checkout", r.run.GetBranch())
		}
	}
	if r.err == nil {
		r.solved, r.err = a.judge(ctx, answer)
	}
	return r
}

func (a attempt) judge(ctx context.Context, answer string) (bool, error) {
	if patterns := a.hidden["answer"]; patterns != "" {
		return !slices.ContainsFunc(strings.Split(strings.TrimSpace(patterns), "\n"), func(pattern string) bool {
			return !regexp.MustCompile(pattern).MatchString(answer)
		}), nil
	}
	if err := write(a.repo(), a.hidden); err != nil {
		return false, err
	}
	trial, err := a.greenlight(ctx, "init", "--repo", a.repo(), "--image", *image, "--check", "sh accept.sh")
	if results := trial.GetBaseline().GetResults(); len(results) == 1 {
		return runs.Passed(results[0]), nil
	}
	return false, cmp.Or(err, errors.New(trial.GetReason()))
}

// greenlight returns the run that a command printed, whatever its exit code.
func (a attempt) greenlight(ctx context.Context, args ...string) (*pb.Run, error) {
	out, err := a.output(exec.CommandContext(ctx, *program, append(args, "--json", "--data-dir", filepath.Join(a.dir, "data"))...))
	run := new(pb.Run)
	if protojson.Unmarshal([]byte(out), run) != nil {
		return nil, err
	}
	return run, nil
}

func (a attempt) output(command *exec.Cmd) (string, error) {
	file, err := os.OpenFile(filepath.Join(a.dir, "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return "", err
	}
	defer file.Close()
	command.Stderr = file
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w; see %s", a.name, err, file.Name())
	}
	return string(out), err
}
