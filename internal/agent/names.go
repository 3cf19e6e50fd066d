package agent

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/greenlight/greenlight/internal/prose"
)

// Bounds on the look for the names in a task.
const (
	maxNames        = 12
	maxPlaces       = 3
	maxScannedBytes = 16 << 20
)

// codeName matches words that are written as code: called, in backquotes, after a dot, or in snake or camel case.
var codeName = regexp.MustCompile("([A-Za-z_]\\w{2,})[(`]|[\\w)]\\.([A-Za-z_]\\w{2,})|\\b(_*[A-Za-z]\\w*(?:_|[a-z][A-Z])\\w*)")

// A lead is where one name of the task is defined and tested.
type lead struct {
	name            string
	defined, tested []string
}

// Leads say where the names in the task are defined, and where tests use them. That saves the planner its first search.
func (f Facts) Leads() string {
	leads := namesIn(f.GetSpec().GetTask())
	scanned := 0
	for _, file := range f.View.Paths() {
		if len(leads) == 0 || scanned > maxScannedBytes {
			break
		}
		if isCode(file) {
			text := textOf(f.View, file)
			scanned += len(text)
			follow(leads, file, text)
		}
	}
	var lines []string
	for _, l := range leads {
		if len(l.defined) == 0 || len(l.defined) > maxPlaces { // a name with many definitions leads nowhere
			continue
		}
		line := l.name + ": " + strings.Join(l.defined, ", ")
		if len(l.tested) > 0 {
			line += "; in tests at " + strings.Join(l.tested, ", ")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func namesIn(task string) (leads []*lead) {
	for _, match := range codeName.FindAllStringSubmatch(task, -1) {
		name := cmp.Or(match[1:]...)
		if len(leads) < maxNames && !slices.ContainsFunc(leads, func(l *lead) bool { return l.name == name }) {
			leads = append(leads, &lead{name: name})
		}
	}
	return leads
}

var testFile = regexp.MustCompile(`(?i)(^|[/_.-])(tests?|specs?)[/_.-]`)

// follow adds to the leads what one file holds.
func follow(leads []*lead, file string, text []byte) {
	var lines []string
	for _, l := range leads {
		if len(l.defined) > maxPlaces || !bytes.Contains(text, []byte(l.name)) {
			continue
		}
		if lines == nil {
			lines = splitLines(text)
		}
		if testFile.MatchString(file) {
			l.noteUses(file, lines)
		} else {
			l.noteDefinitions(file, lines)
		}
	}
}

func (l *lead) noteDefinitions(file string, lines []string) {
	declares := func(line string) bool {
		if !strings.Contains(line, l.name) {
			return false
		}
		name, _ := declared(line)
		return name == l.name
	}
	if !slices.ContainsFunc(lines, declares) { // which is much quicker than finding all definitions
		return
	}
	for _, d := range named(definitions(file, lines), l.name) {
		l.defined = append(l.defined, fmt.Sprintf("%s:%d-%d", file, d.first, d.last))
	}
}

func (l *lead) noteUses(file string, lines []string) {
	if len(l.tested) == maxPlaces {
		return
	}
	var uses []int
	for i, line := range lines {
		if hasWord(line, l.name) {
			uses = append(uses, i+1)
		}
	}
	if len(uses) > 0 {
		l.tested = append(l.tested, fmt.Sprintf("%s (%s from %d to %d)", file, prose.Count(len(uses), "line"), uses[0], uses[len(uses)-1]))
	}
}
