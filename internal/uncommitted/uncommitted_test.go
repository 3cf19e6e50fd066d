package uncommitted_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/greenlight/greenlight/internal/uncommitted"
)

func TestChecksOfUncommittedWorkAreToldFromTestsThatThereIsNone(t *testing.T) {
	for want, all := range map[uncommitted.Use][]string{
		{}: {
			"pytest", "git status; git diff", "git ls-files -z '*.py' | xargs -0 lint", "git ls-files -co | xargs lint",
			"git diff --name-only origin/main...HEAD | xargs lint", "git diff --check HEAD^",
		},
		{Checks: true}: {
			"git diff --check", "! git diff | grep '^+.*print('", "git --no-pager diff -U0 HEAD | flake8 --diff",
			"git diff --name-only 2>&1 \\\n | grep py$ | xargs lint", "git status --porcelain | cut -c4- | xargs lint",
			"git ls-files -mo --exclude-standard | xargs lint", "lint $(git diff --name-only HEAD -- '*.py')",
			"for f in `git diff --name-only`; do lint $f; done", "while read f; do lint $f; done < <(git diff --name-only)",
			"files=$(git diff --name-only | grep py$)\n[ -z \"$files\" ] || lint $files",
			"files=$(git diff --name-only)\necho \"$files\" | xargs lint",
			"FILES := $(shell git diff --name-only)\nlint:\n\t@ruff check $(FILES)",
		},
		{Checks: true, Staged: true}: {"git diff --cached --name-only | xargs lint"},
		{Forbids: true}: {
			"gen && git diff --exit-code", "git diff-index --quiet HEAD", `test -z "$(git status --porcelain)"`,
			`if [ -n "$(git status -s)" ]; then exit 1; fi`, "git diff --name-only | wc -l | grep -x 0",
			"left=$(git diff)\nif [[ -n $left ]]; then echo \"$left\"; exit 1; fi", "! git status --porcelain | grep .",
		},
		{Checks: true, Forbids: true}: {"git diff --check && gen && git diff --exit-code"},
	} {
		for _, commands := range all {
			assert.Equal(t, want, uncommitted.UseBy(commands), commands)
		}
	}
}
