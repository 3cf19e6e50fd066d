package report

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
)

var (
	goStart   = regexp.MustCompile(`^=== (RUN|CONT|NAME|PAUSE) +(\S*)`)
	goResult  = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \(\d`)
	goLog     = regexp.MustCompile(`^ +\S+_test\.go:\d+: `)
	goPackage = regexp.MustCompile(`^(ok  |FAIL)\t(\S+)`)
)

// Bounds on how many packages are followed at once, and on how many have the compiler's output kept.
const (
	maxGoPackages = 1000
	maxGoBuilds   = 100
)

// goTest reads `go test -v` and `go test -json`. A package's name comes after its tests.
type goTest struct {
	list *list
	// packages are by name with -json, where their lines are mixed. Otherwise the one is "".
	packages map[string]*goRun
	// compiler holds what was said under each "# package" line, and building is the last such package.
	compiler map[string]*string
	building string
}

type goRun struct {
	tests   []*Test
	byName  map[string]*Test
	current *Test
	output  string
	// terse is set without -v. Then only failures are named, and that is no report.
	terse bool
}

// A goEvent is a line of `go test -json`.
type goEvent struct{ Package, Output string }

func parseGoEvent(text string) (event goEvent, ok bool) {
	if !strings.HasPrefix(text, `{"`) || !strings.Contains(text, `"Action":"`) {
		return event, false
	}
	err := json.Unmarshal([]byte(text), &event)
	return event, err == nil
}

func (g *goTest) line(text string) {
	if g.packages == nil {
		g.packages, g.compiler = map[string]*goRun{}, map[string]*string{}
	}
	event, isEvent := parseGoEvent(text)
	if isEvent {
		text = strings.TrimSuffix(event.Output, "\n")
		if text == "" {
			return
		}
	}
	run := g.packages[event.Package]
	if run == nil {
		run = &goRun{byName: map[string]*Test{}}
		if len(g.packages) < maxGoPackages {
			g.packages[event.Package] = run
		}
	}
	name, isHeading := strings.CutPrefix(text, "# ")
	if isHeading && run.current == nil && len(g.compiler) < maxGoBuilds {
		g.building, _, _ = strings.Cut(strings.Trim(name, "[]"), " ")
		g.compiler[g.building] = cmp.Or(g.compiler[g.building], new(string))
		return
	}
	if match := goPackage.FindStringSubmatch(text); match != nil {
		g.finish(run, match[2], match[1] == "FAIL")
		delete(g.packages, event.Package)
		g.building = ""
		return
	}
	aboutTest := run.line(text, g.list)
	if !aboutTest && g.building != "" && len(run.tests) == 0 {
		appendLine(g.compiler[g.building], text)
	}
}

// line reports whether the text was about a test.
func (r *goRun) line(text string, l *list) bool {
	if match := goStart.FindStringSubmatch(text); match != nil {
		r.current = r.byName[match[2]]
		if match[1] == "RUN" {
			r.begin(match[2], l)
		}
		return true
	}
	if strings.Contains(text, "--- ") { // which spares most lines the pattern
		if match := goResult.FindStringSubmatch(text); match != nil {
			return r.setResult(match[2], statuses[match[1]])
		}
	}
	if r.current != nil && text != "FAIL" && text != "PASS" {
		appendLine(&r.current.Message, text)
		if goLog.MatchString(text) {
			r.current.Logged++
		}
	} else {
		appendLine(&r.output, text)
	}
	return r.current != nil
}

// setResult reports whether the test was seen to begin. What follows a failure is its message.
func (r *goRun) setResult(name string, status Status) bool {
	r.current = r.byName[name]
	if r.current == nil {
		r.terse = true
		return false
	}
	r.current.Status = status
	if status != Failed {
		r.current.Message = ""
		r.current = nil
	}
	return true
}

func (r *goRun) begin(name string, l *list) {
	if l.hasRoom(len(r.tests)) {
		r.current = &Test{Name: strings.Clone(name)}
		r.tests = append(r.tests, r.current)
		r.byName[r.current.Name] = r.current
	}
}

func (g *goTest) finish(run *goRun, name string, failed bool) {
	explained := false
	for _, test := range run.tests {
		if test.Status == Absent && !failed {
			continue // it left the process, with a good exit code
		}
		test.Status = cmp.Or(test.Status, Failed) // it panicked or hung
		explained = explained || test.Status == Failed
		if top, _, sub := strings.Cut(test.Name, "/"); sub {
			test.Family = name + "." + top
		}
		test.Name = name + "." + test.Name
		g.list.add(*test)
	}
	if failed && !explained && !run.terse {
		message := cmp.Or(g.compiler[name], g.compiler[name+"_test"], &run.output)
		g.list.add(Test{Name: name, Status: Failed, Message: *message, Suite: true, Prefix: name + "."})
	}
}

func (*goTest) end() {}
