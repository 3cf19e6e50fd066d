package harness

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// addCode takes a change to a file that is no test, but may have tests or examples inside it.
func (d *divider) addCode(change *pb.Change, old, now string) {
	name := change.GetPath()
	if d.altersDocument(name, old, now) {
		d.Examples = append(d.Examples, name)
		return
	}
	if tree.Deleted(change) {
		d.Restored = append(d.Restored, change)
		return
	}
	restored := d.withOldExamples(name, old, now)
	if restored != now {
		d.Examples = append(d.Examples, name)
	}
	oldCode, oldTests := splitInline(name, old)
	_, tests := splitInline(name, now)
	if tests != oldTests {
		code, _ := splitInline(name, restored)
		restored = code + oldTests
		d.OnlyAdds[name] = onlyAdds(oldTests, tests)
		d.Tests = append(d.Tests, name)
		d.OnlyTests = append(d.OnlyTests, withContent(change, oldCode+tests))
	}
	d.Restored = append(d.Restored, withContent(change, restored))
}

var (
	// doctestRunner leaves out the `# doctest: +SKIP` of an example.
	doctestRunner = regexp.MustCompile(`doctest([^:]|$)|\bsybil\b`)
	includedDoc   = regexp.MustCompile(`doc\s*=\s*include_str!\(.*|doctest!\(.*`)
)

// altersDocument reports whether a file of prose has lost or changed an example that a runner checks.
func (d *divider) altersDocument(name, old, now string) bool {
	if !IsProse(name) {
		return false
	}
	return altersExamples(doctest, old, now) && d.runsDoctests() ||
		altersExamples(fenced, old, now) && strings.Contains(d.includedDocs(), path.Base(name))
}

func (d *divider) withOldExamples(name, old, now string) string {
	switch {
	case path.Ext(name) == ".rs":
		return rustDocs.restore(old, now)
	case path.Ext(name) == ".py" && strings.Contains(old, ">>>") && d.runsDoctests():
		return pythonDocs.restore(old, now)
	}
	return now
}

// search joins what a pattern matches in the base's files of some kinds.
func (d *divider) search(ctx context.Context, pattern *regexp.Regexp, extensions ...string) string {
	var found []string
	for _, name := range d.base.Base.Paths() {
		if ctx.Err() == nil && slices.Contains(extensions, path.Ext(name)) && !d.isLarge(name) {
			found = append(found, matchesIn(d.base.Text(name), pattern)...)
		}
	}
	return strings.Join(found, "\n")
}

// matchesIn spares the pattern, which is slow, the lines that it cannot match.
func matchesIn(text string, pattern *regexp.Regexp) (found []string) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, "doctest") || strings.Contains(line, "sybil") || strings.Contains(line, "include_str") {
			found = append(found, pattern.FindAllString(line, -1)...)
		}
	}
	return found
}

// IsProse reports whether a file is a document.
func IsProse(name string) bool {
	return slices.Contains([]string{".md", ".rst", ".txt"}, path.Ext(name))
}

// vitestGuard marks a source file that has tests for Vitest inside it.
const vitestGuard = "import.meta.vitest"

var (
	rustTests   = regexp.MustCompile(`(?ms)^#\[cfg\(test\)\]\s*(?:#\[[^\n]*\s*)*(?:pub\S* )?mod \w+ \{.*?^\}\r?\n?|^#\[test\].*?^\}\r?\n?`)
	vitestTests = regexp.MustCompile(`(?ms)^if \(import\.meta\.vitest\) \{.*?^\}\r?\n?`)
)

// splitInline takes the tests out of a source file that holds both.
func splitInline(name, content string) (code, tests string) {
	pattern := rustTests
	if isSource(name) && strings.Contains(content, vitestGuard) {
		pattern = vitestTests
	} else if path.Ext(name) != ".rs" {
		return content, ""
	}
	return pattern.ReplaceAllString(content, ""), strings.Join(pattern.FindAllString(content, -1), "")
}
