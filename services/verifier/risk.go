package verifier

import (
	"fmt"
	"regexp"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A change past either of these is more than a glance.
const (
	largeLines = 500
	largeFiles = 25
)

// A rule marks the files that a person should see changed.
type rule struct {
	reason string
	paths  *regexp.Regexp
	// existingOnly lets new files through.
	existingOnly bool
}

var rules = []rule{
	{
		reason: "changes existing tests", existingOnly: true,
		paths: regexp.MustCompile(`(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|fixtures)/|(^|/)tests?[_.][^/]*$|[_.-](test|spec)s?\.[^/]*$|(Tests?|IT)\.(java|kt)$`),
	},
	{
		reason: "changes how the checks run",
		paths:  regexp.MustCompile(`(^|/)(conftest\.py|sitecustomize\.py|pytest\.ini|tox\.ini|setup\.cfg|(GNUm|M|m)akefile|greenlight\.yaml|\.gitattributes|\.mocharc[^/]*|(jest|vitest|vite)\.config\.[^/]*)$`),
	},
	{
		reason: "changes dependencies",
		paths:  regexp.MustCompile(`(^|/)(go\.(mod|sum|work)|package(-lock)?\.json|pnpm-lock\.yaml|[^/]*\.lock|requirements[^/]*\.txt|pyproject\.toml|setup\.py|Cargo\.toml|pom\.xml|[^/]*\.gradle(\.kts)?|Gemfile)$`),
	},
	{
		reason: "changes CI or deployment",
		paths:  regexp.MustCompile(`(^|/)(\.github|\.circleci|\.ci|deploy|k8s|helm)/|(^|/)(\.gitlab-ci\.yml|Jenkinsfile|Dockerfile[^/]*|(docker-)?compose\.ya?ml|[^/]*\.tf)$`),
	},
	{
		reason: "touches authentication, permissions or payments",
		paths:  regexp.MustCompile(`(?i)(^|[/_.-])(o?auth[nz]?|authenticat\w*|authori[sz]\w*|login|passwords?|secrets?|credentials?|permissions?|rbac|acl|payments?|billing)([/_.-]|$)`),
	},
}

func risks(diff *pb.Diff) (found []string) {
	for _, rule := range rules {
		var paths []string
		for _, file := range diff.GetFiles() {
			if rule.paths.MatchString(file.GetPath()) && (!rule.existingOnly || !file.GetCreated()) {
				paths = append(paths, file.GetPath())
			}
		}
		if len(paths) > 0 {
			found = append(found, rule.reason+": "+some(paths))
		}
	}
	var lines uint32
	for _, file := range diff.GetFiles() {
		lines += file.GetAdded() + file.GetRemoved()
	}
	if lines > largeLines || len(diff.GetFiles()) > largeFiles {
		found = append(found, fmt.Sprintf("is large: %d lines in %d files", lines, len(diff.GetFiles())))
	}
	return found
}

func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
