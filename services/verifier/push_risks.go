package verifier

import (
	"fmt"
	"regexp"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// pipeline matches the files that tell a CI system what to run, and with which secrets.
var pipeline = regexp.MustCompile(`(?i)(^|/)(\.(github|gitea|forgejo)/(workflows|actions|scripts)|\.gitlab/ci|\.circleci|\.buildkite` +
	`|\.woodpecker|\.semaphore|\.tekton|\.teamcity|\.ci)/` +
	`|^\.gitlab/.*\.ya?ml$` +
	`|(^|/)(Jenkinsfile[^/]*|([^/]*\.gitlab-ci|\.travis|\.drone|\.woodpecker|\.cirrus|\.?appveyor|action|azure-pipelines` +
	`|bitbucket-pipelines|cloudbuild|buildspec)\.ya?ml)$`)

// The reasons of the two rules that bear on secrets.
var (
	addsSecret = "adds what looks like a secret"
	addsUnread = fmt.Sprintf("adds more than the %d MiB of text that these rules read", maxScanned>>20)
)

// addPushRisks notes those that do their harm as soon as the work is on a git host, merged or not.
func addPushRisks(verdict *pb.Verdict, marked []markedFiles, files []*pb.FileStat) {
	var found []string
	for _, m := range marked {
		if m.reason == addsSecret || m.reason == addsUnread {
			found = append(found, m.String())
		}
	}
	verdict.MayHoldSecret = len(found) > 0
	var pipelines []string
	for _, file := range files {
		if pipeline.MatchString(file.GetPath()) {
			pipelines = append(pipelines, file.GetPath())
		}
	}
	if len(pipelines) > 0 {
		found = append(found, "changes what CI runs with the repository's secrets: "+prose.Some(pipelines))
	}
	verdict.PushRisks = found
}
