package tree

import "strings"

// Litter is what tools leave behind, in gitignore form. It is never taken for
// work, even in a repository that does not ignore it.
var Litter = []string{
	"__pycache__/", "*.pyc", "*.egg-info/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/",
	".tox/", ".venv/", ".coverage", "node_modules/", ".gradle/", "/target/", ".DS_Store",
}

// InTarget reports whether a path lies in the folder where Cargo or Maven builds a project.
func InTarget(path string, exists func(string) bool) bool {
	for dir := range Parents(path) {
		project, found := strings.CutSuffix(dir, "/target")
		if found && (exists(project+"/Cargo.toml") || exists(project+"/pom.xml")) {
			return true
		}
	}
	return false
}
