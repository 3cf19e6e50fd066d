package workspace

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/greenlight/greenlight/internal/tree"
)

// A pattern is a line of an ignore file, as a glob for the paths below dir or, if that is "", for names.
type pattern struct {
	dir, glob        string
	negated, folders bool
}

var (
	// ignoreLine splits off a line's negation, the slash of a folder, and trailing spaces that are not escaped.
	ignoreLine = regexp.MustCompile(`^(!?)((?:\\.|[^\\])*?)(/?) *\r?\n?$`)
	// dialect matches escapes, and what git reads otherwise than doublestar does: braces, runs of stars, and classes.
	dialect = regexp.MustCompile(`\\.|[{}]|\*{3,}|\[[!^]?\]?(?:\[:[a-z]+:\]|\\.|[^\]])*\]`)
	opening = regexp.MustCompile(`^(\[[!^]?)\]`)
	classes = strings.NewReplacer(
		"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:blank:]", " \t", "[:digit:]", "0-9",
		"[:lower:]", "a-z", "[:space:]", " \t\r\n", "[:upper:]", "A-Z", "[:xdigit:]", "0-9a-fA-F",
	)
)

func translate(token string) string {
	switch token[0] {
	case '{', '}':
		return `\` + token
	case '*':
		return "**"
	}
	return opening.ReplaceAllString(classes.Replace(token), `$1\]`)
}

func parsePatterns(dir, text string) (patterns []pattern) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		parts := ignoreLine.FindStringSubmatch(line)
		if parts == nil || parts[2] == "" || line[0] == '#' {
			continue
		}
		negation, glob, slash := parts[1], parts[2], parts[3]
		p := pattern{glob: dialect.ReplaceAllStringFunc(glob, translate), negated: negation != "", folders: slash != ""}
		if strings.Contains(p.glob, "/") {
			p.dir = dir
			p.glob = strings.TrimPrefix(p.glob, "/")
			if strings.HasSuffix(p.glob, "/**") {
				p.glob += "/*" // what is in the folder, and not the folder
			}
		}
		patterns = append(patterns, p)
	}
	return patterns
}

func (p pattern) matches(name string, folder bool) bool {
	if p.dir == "" {
		name = path.Base(name)
	}
	matched, _ := doublestar.Match(p.glob, strings.TrimPrefix(name, p.dir+"/")) // a malformed one matches nothing, as in git
	return matched && (folder || !p.folders)
}

// excludes follows git: the last pattern that matches decides, and nothing below an excluded folder can be brought back.
func excludes(in func(dir string) []pattern, name string, folder bool) bool {
	dir := path.Dir(name)
	if dir != "." && excludes(in, dir, true) {
		return true
	}
	for _, p := range slices.Backward(in(dir)) {
		if p.matches(name, folder) {
			return !p.negated
		}
	}
	return false
}

// ignoreRules reads the .gitignore files of a view. The sandbox's git is not
// asked: the image may have none, and the model can change what it says.
type ignoreRules struct {
	view *tree.View
	// patterns holds those that apply in each folder seen so far.
	patterns map[string][]pattern
}

func (r ignoreRules) in(dir string) []pattern {
	patterns, known := r.patterns[dir]
	if known {
		return patterns
	}
	if dir == "." {
		patterns = parsePatterns(dir, r.view.Base.Manifest.Excludes)
	} else {
		patterns = r.in(path.Dir(dir))
	}
	own := parsePatterns(dir, r.view.Text(path.Join(dir, ".gitignore")))
	r.patterns[dir] = append(slices.Clip(patterns), own...)
	return r.patterns[dir]
}

func (r ignoreRules) ignores(name string, folder bool) bool { return excludes(r.in, name, folder) }

var toolOutput = parsePatterns(".", strings.Join(tree.Litter, "\n"))

// isToolOutput spots the caches and build products that tools leave, whether or not git ignores them.
func (r ignoreRules) isToolOutput(name string, folder bool) bool {
	if excludes(func(string) []pattern { return toolOutput }, name, folder) {
		return true
	}
	if folder {
		name += "/"
	}
	return tree.InTarget(name, r.view.Has)
}

// isCompiled spots a native program or object, or a Java class.
func isCompiled(content []byte) bool {
	return slices.ContainsFunc([]string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "!<arch>\n"}, func(magic string) bool {
		return bytes.HasPrefix(content, []byte(magic))
	})
}
