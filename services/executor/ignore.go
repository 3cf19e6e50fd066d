package executor

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/greenlight/greenlight/internal/tree"
)

// ignoreRules reads the .gitignore files of a view. The sandbox's git is not
// asked: the image may have none, and the model can change what it says.
type ignoreRules struct {
	view *tree.View
	// patterns holds those that apply in each folder seen so far.
	patterns map[string][]gitignore.Pattern
}

func (r ignoreRules) in(dir string) []gitignore.Pattern {
	patterns, known := r.patterns[dir]
	if known {
		return patterns
	}
	var domain []string
	if dir != "." {
		patterns, domain = slices.Clip(r.in(path.Dir(dir))), strings.Split(dir, "/")
	}
	for line := range strings.Lines(strings.TrimPrefix(r.view.Text(path.Join(dir, ".gitignore")), "\uFEFF")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			patterns = append(patterns, gitignore.ParsePattern(line, domain))
		}
	}
	r.patterns[dir] = patterns
	return patterns
}

// ignores follows git: nothing below an ignored folder can be brought back.
func (r ignoreRules) ignores(name string, folder bool) bool {
	dir := path.Dir(name)
	return dir != "." && r.ignores(dir, true) || gitignore.NewMatcher(r.in(dir)).Match(strings.Split(name, "/"), folder)
}

var litter = func() gitignore.Matcher {
	var patterns []gitignore.Pattern
	for _, line := range tree.Litter {
		patterns = append(patterns, gitignore.ParsePattern(line, nil))
	}
	return gitignore.NewMatcher(patterns)
}()

func isLitter(name string, folder bool) bool { return litter.Match(strings.Split(name, "/"), folder) }

// isCompiled spots a native program or object, or a Java class.
func isCompiled(content []byte) bool {
	return slices.ContainsFunc([]string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "!<arch>\n"}, func(magic string) bool {
		return bytes.HasPrefix(content, []byte(magic))
	})
}
