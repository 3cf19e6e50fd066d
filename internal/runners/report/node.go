package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	tapResult  = regexp.MustCompile(`^( *)(not )?ok \d+(?: -)? ?(.*?)(?: # (?i:(skip|todo))\S*(?: .*)?| # time=.*)?$`)
	tapSubtest = regexp.MustCompile(`^( *)# Subtest: (.*)`)
	tapNoise   = regexp.MustCompile(`^\s*(---|\.\.\.|duration_ms: .*|type: .*|failureType: .*|.*\(?node:(internal|async_hooks).*)$`)
	specLine   = regexp.MustCompile(`^( *)([▶✔✖﹣⚠]) (.*?)( \([\d.]+ms\))?( # .*)?$`)
	scriptFile = regexp.MustCompile(`^\S+\.[cm]?[jt]sx?$`)
)

// How many spaces each format indents a nested test by.
const (
	tapIndent  = 4
	specIndent = 2
)

var unescape = strings.NewReplacer(`\#`, "#", `\\`, `\`).Replace

// An outline gathers nested tests under names that are the same in Node's two formats, and in all its versions.
type outline struct {
	// parents are the titles above the line in hand, by depth.
	parents []string
	// hasChildren tells, for each of them, whether a result came below it.
	hasChildren []bool
	tests       []*Test
}

func (o *outline) open(depth int, title string) {
	if depth <= len(o.parents) && depth < maxDepth {
		o.parents = append(o.parents[:depth], clipName(title))
		o.hasChildren = append(o.hasChildren[:depth], false)
	}
}

func (o *outline) result(depth int, title string, status Status, l *list) *Test {
	title = strings.TrimPrefix(title, "/workspace/") // only older versions give a file's whole path
	isParent := depth < len(o.parents) && o.hasChildren[depth]
	depth = min(depth, len(o.parents))
	o.parents, o.hasChildren = o.parents[:depth], o.hasChildren[:depth]
	if depth > 0 {
		o.hasChildren[depth-1] = true
	}
	isFile := depth == 0 && scriptFile.MatchString(title)
	names := append(slices.Clone(o.parents), title)
	if depth > 0 && scriptFile.MatchString(names[0]) { // Node 18 nests tests under their file
		names = names[1:]
	}
	test := &Test{Name: strings.Join(names, " > "), Status: status, Suite: isFile && status != Skipped}
	if l.hasRoom(len(o.tests)) && (!isFile || !isParent) {
		test.Name = strings.Clone(test.Name[:min(len(test.Name), 2*maxName)])
		o.tests = append(o.tests, test)
	}
	return test
}

func (o *outline) flush(l *list) {
	for _, test := range o.tests {
		l.add(*test)
	}
	*o = outline{}
}

// tap reads the Test Anything Protocol, as `node --test` prints it up to Node 22.
type tap struct {
	outline
	list *list
	// declared is set by a version or a plan: without either, "ok 1" is chance.
	declared bool
	failing  *Test
	comments string
	// untitled counts the results with no title. They go by that count, as their own numbers move whenever a test is added before them.
	untitled int
}

func (t *tap) line(text string) {
	t.declared = t.declared || strings.HasPrefix(text, "TAP version ") || strings.HasPrefix(text, "1..")
	if match := tapSubtest.FindStringSubmatch(text); match != nil {
		t.failing = nil
		t.open(len(match[1])/tapIndent, unescape(match[2]))
	} else if match := tapResult.FindStringSubmatch(text); match != nil {
		t.addResult(match)
	} else if comment, isComment := strings.CutPrefix(text, "# "); isComment {
		appendLine(&t.comments, comment)
	} else if t.failing != nil && strings.HasPrefix(text, "  ") && !tapNoise.MatchString(text) {
		appendLine(&t.failing.Message, text)
	}
}

// addResult takes a match of tapResult.
func (t *tap) addResult(match []string) {
	indent, not, title, directive := match[1], match[2], unescape(match[3]), match[4]
	if title == "" {
		t.untitled++
		title = fmt.Sprint("test ", t.untitled)
	}
	status := Passed
	if directive != "" {
		status = Skipped
	} else if not != "" {
		status = Failed
	}
	test := t.result(len(indent)/tapIndent, title, status, t.list)
	t.failing = nil
	if status == Failed {
		t.failing = test
		if test.Suite {
			test.Message = t.comments // what the file printed as it died
		}
	}
	t.comments = ""
}

func (t *tap) end() {
	if t.declared {
		t.flush(t.list)
	}
}

// nodeSpec reads what `node --test` prints from Node 23 on: results, totals, and then the failures in full.
type nodeSpec struct {
	outline
	list *list
	// counted is set once the totals have come.
	counted bool
	// printed is what came since the last result.
	printed string
	// unexplained are the failures whose details have not come yet.
	unexplained []*Test
	failing     *Test
}

var specStatuses = map[string]Status{"✔": Passed, "▶": Passed, "✖": Failed, "﹣": Skipped, "⚠": Skipped}

func (s *nodeSpec) line(text string) {
	match := specLine.FindStringSubmatch(text)
	if match == nil {
		s.otherLine(text)
		return
	}
	indent, symbol, title, duration, directive := match[1], match[2], match[3], match[4], match[5]
	if s.counted && symbol != "✖" { // the next run of the command
		s.end()
	}
	depth := len(indent) / specIndent
	switch {
	case s.counted:
		s.beginDetails(title)
	case depth > len(s.parents): // Mocha's, which indents all its results
	case symbol == "▶" && duration == "":
		s.open(depth, title)
	case duration != "":
		status := specStatuses[symbol]
		if directive != "" {
			status = Skipped
		}
		test := s.result(depth, title, status, s.list)
		if status == Failed && len(s.unexplained) < maxMessages {
			test.Message = s.printed
			s.unexplained = append(s.unexplained, test)
		}
		s.printed = ""
	}
}

// otherLine takes a line that names no test.
func (s *nodeSpec) otherLine(text string) {
	switch {
	case strings.HasPrefix(text, "ℹ tests "):
		s.counted = true
	case !s.counted:
		appendLine(&s.printed, text)
	case s.failing != nil && strings.HasPrefix(text, "  ") && !tapNoise.MatchString(text):
		appendLine(&s.failing.Message, text)
	}
}

// beginDetails finds the failure that the next lines explain.
func (s *nodeSpec) beginDetails(title string) {
	i := slices.IndexFunc(s.unexplained, func(t *Test) bool { return strings.HasSuffix(t.Name, title) })
	if i >= 0 {
		s.failing = s.unexplained[i]
		s.unexplained = slices.Delete(s.unexplained, i, i+1)
	}
}

func (s *nodeSpec) end() {
	if s.counted {
		s.flush(s.list)
	}
	*s = nodeSpec{list: s.list}
}
