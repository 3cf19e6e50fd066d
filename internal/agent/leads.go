package agent

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Bounds on the look for the names in a task.
const (
	maxNames        = 12
	maxPlaces       = 3
	maxScannedBytes = 16 << 20
	// maxLeadBytes is how much of their definitions the planner is given unasked. A wrong guess costs that much, and a right one saves a call.
	maxLeadBytes = 3500
	// maxTestLines keeps a suite that spans its file from standing for the test that is in it.
	maxTestLines = 150
)

// A Start is what the planner is told of the repository before its first call.
type Start struct {
	Facts
	// Leads say where the names in the task are defined and tested.
	Leads string
	// Excerpts are the short files that the task names, and the short definitions of its names.
	Excerpts     []Excerpt
	Instructions []Instructions
}

// Start looks through the repository for what the task names.
func (f Facts) Start() Start {
	start := Start{Facts: f, Excerpts: f.mentioned()}
	whole := pathsOf(start.Excerpts)
	budget := min(maxLeadBytes, f.window()/16)
	var lines []string
	for _, l := range f.leads() {
		if len(l.defined) == 0 || len(l.defined) > maxPlaces { // a name with many definitions leads nowhere
			continue
		}
		lines = append(lines, l.String())
		only := l.defined[0]
		if len(l.defined) > 1 || slices.Contains(whole, only.file) {
			continue
		}
		text := Numbered(textOf(f.View, only.file), only.first, only.last)
		if len(text) <= budget {
			budget -= len(text)
			start.Excerpts = append(start.Excerpts, Excerpt{only.file, fmt.Sprintf("lines %d-%d", only.first, only.last), text})
		}
	}
	start.Leads = strings.Join(lines, "\n")
	start.Instructions = f.InstructionsFor(pathsOf(slices.Concat(start.Excerpts, f.Conflicting())))
	return start
}

// A lead is where one name of the task is defined and tested.
type lead struct {
	name            string
	defined, tested []place
}

type place struct {
	file        string
	first, last int
}

func (l *lead) String() string {
	list := func(places []place) string {
		var texts []string
		for _, p := range places {
			texts = append(texts, fmt.Sprintf("%s:%d-%d", p.file, p.first, p.last))
		}
		return strings.Join(texts, ", ")
	}
	if len(l.tested) == 0 {
		return l.name + ": " + list(l.defined)
	}
	return l.name + ": " + list(l.defined) + "; tested at " + list(l.tested)
}

func (f Facts) leads() []*lead {
	leads := namesIn(f.GetSpec().GetTask() + "\n" + f.GetSpec().GetBackground())
	scanned := 0
	for _, file := range f.View.Paths() {
		if len(leads) == 0 || scanned > maxScannedBytes {
			break
		}
		if isCode(file) && !stubFile.MatchString(file) {
			text := textOf(f.View, file)
			scanned += len(text)
			follow(leads, file, text)
		}
	}
	return leads
}

var (
	// codeName matches words that are written as code: called, in backquotes, after a dot, or in snake or camel case.
	codeName = regexp.MustCompile("([A-Za-z_]\\w{2,})[(`]|[\\w)]\\.([A-Za-z_]\\w{2,})|\\b(_*[A-Za-z]\\w*(?:_|[a-z][A-Z])\\w*)")
	testFile = regexp.MustCompile(`(?i)(^|[/_.-])(tests?|specs?)[/_.-]`)
	// stubFile matches those that repeat or copy definitions.
	stubFile = regexp.MustCompile(`\.(pyi|d\.ts|min\.js)$|(^|/)(vendor|node_modules|dist)/`)
)

func namesIn(task string) (leads []*lead) {
	for _, match := range codeName.FindAllStringSubmatch(task, -1) {
		name := cmp.Or(match[1:]...)
		if len(leads) < maxNames && !slices.ContainsFunc(leads, func(l *lead) bool { return l.name == name }) {
			leads = append(leads, &lead{name: name})
		}
	}
	return leads
}

// follow adds to the leads what one file holds.
func follow(leads []*lead, file string, text []byte) {
	lines := sync.OnceValue(func() []string { return splitLines(text) })
	all := sync.OnceValue(func() []definition { return definitions(file, lines()) }) // the slow part, which most files are spared
	isTest := testFile.MatchString(file)
	for _, l := range leads {
		switch {
		case len(l.defined) > maxPlaces || !bytes.Contains(text, []byte(l.name)):
		case isTest && len(l.tested) < maxPlaces && slices.ContainsFunc(lines(), l.isUsedIn):
			l.noteTest(file, lines(), all())
		case !isTest && slices.ContainsFunc(lines(), l.isDeclaredIn):
			for _, d := range named(all(), l.name) {
				l.defined = append(l.defined, place{file, d.first, d.last})
			}
		}
	}
}

func (l *lead) isUsedIn(line string) bool { return hasWord(line, l.name) }

func (l *lead) isDeclaredIn(line string) bool {
	if !strings.Contains(line, l.name) {
		return false
	}
	name, _ := declared(line)
	return name == l.name
}

// noteTest takes the test or suite of a file that uses the name most.
func (l *lead) noteTest(file string, lines []string, all []definition) {
	var best place
	most := 0
	for _, d := range all {
		if d.last-d.first >= maxTestLines {
			continue
		}
		uses := 0
		for _, line := range lines[d.first-1 : d.last] {
			if l.isUsedIn(line) {
				uses++
			}
		}
		if uses > most {
			best, most = place{file, d.first, d.last}, uses
		}
	}
	if most > 0 {
		l.tested = append(l.tested, best)
	}
}
