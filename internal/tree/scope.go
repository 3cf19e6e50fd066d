package tree

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// A Scope is the files, folders and globs that may change.
type Scope []string

// ScopeOf collects the paths of a run's approved plans, and those that it carries. A verification has no plans, and names its own.
func ScopeOf(run *pb.Run) Scope {
	if run.GetSpec().GetKind() == pb.RunKind_RUN_KIND_VERIFY {
		return verificationScope(run.GetSpec().GetVerification())
	}
	scope := Scope(slices.Clone(run.GetCarriedPaths()))
	for _, plan := range run.GetPlans() {
		if !runs.InForce(plan) {
			continue
		}
		for _, step := range plan.GetSteps() {
			scope = append(scope, step.GetPaths()...)
		}
		scope = append(scope, plan.GetAddedPaths()...)
	}
	slices.Sort(scope)
	return slices.Compact(scope)
}

func verificationScope(verification *pb.Verification) Scope {
	if len(verification.GetPaths()) == 0 {
		return Scope{"**"}
	}
	scope, _ := CleanPatterns(verification.GetPaths()) // bad ones allow nothing
	return scope
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// outerSpace matches what CleanPatterns would trim.
var outerSpace = regexp.MustCompile(`^\pZ|\pZ$`)

// Literal is the pattern for one file, whatever its name.
func Literal(file string) string {
	return outerSpace.ReplaceAllString(globEscaper.Replace(file), "[$0]")
}

// Allows reports whether a file may change.
func (s Scope) Allows(file string) bool {
	return slices.ContainsFunc(s, func(pattern string) bool {
		// Taken literally first, for names such as app/[id]/page.tsx.
		return Within(file, pattern) || doublestar.MatchUnvalidated(pattern, file)
	})
}

// Names reports whether a plan spells out this very path, or one below it.
func (s Scope) Names(file string) bool {
	return slices.ContainsFunc(s, func(pattern string) bool { return Within(pattern, file) })
}

// Reaches reports whether some file in a folder could be allowed.
func (s Scope) Reaches(dir string) bool {
	return slices.ContainsFunc(s, func(pattern string) bool {
		if Within(dir, pattern) || Within(pattern, dir) {
			return true
		}
		fixed, glob := doublestar.SplitPattern(pattern)
		deep := strings.Contains(glob, "/") || strings.Contains(glob, "**")
		return deep && (fixed == "." || Within(dir, fixed))
	})
}

// CleanPatterns puts the paths of a plan in their one spelling, or says what is wrong with them.
func CleanPatterns(patterns []string) ([]string, error) {
	var clean []string
	for _, given := range patterns {
		trimmed := strings.TrimSpace(given)
		if trimmed == "" {
			continue
		}
		pattern := path.Clean(trimmed)
		if pattern == "." {
			pattern = "**"
		}
		if err := CheckPath(pattern); err != nil {
			return nil, err
		}
		if !doublestar.ValidatePattern(pattern) {
			return nil, fmt.Errorf("%q is not a valid glob", given)
		}
		if !slices.Contains(clean, pattern) {
			clean = append(clean, pattern)
		}
	}
	return clean, nil
}
