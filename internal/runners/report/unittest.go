package report

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	unittestName   = regexp.MustCompile(`^(?:(FAIL|ERROR): )?(\w+) \(([\w.]+)\)`)
	unittestResult = regexp.MustCompile(`(?:^|\.\.\. )(ok|FAIL|ERROR|skipped '.*|expected failure|unexpected success)$`)
)

// unittest reads `python -m unittest -v`, for a run that our hook did not reach.
type unittest struct {
	list             *list
	tests            []*Test
	byName           map[string]*Test
	pending, failing *Test
}

func (u *unittest) line(text string) {
	if match := unittestName.FindStringSubmatch(text); match != nil {
		isFailure, test := match[1] != "", newUnittestCase(match[3], match[2])
		if isFailure {
			u.beginFailure(test.Name, strings.TrimSpace(text[len(match[0]):]))
			return
		}
		u.begin(test)
	}
	switch {
	case strings.HasPrefix(text, "Ran ") && strings.Contains(text, " in "):
		u.flush()
	case u.failing != nil && strings.Trim(text, "=-") != "":
		appendLine(&u.failing.Message, text)
	case u.pending != nil:
		u.readResult(text)
	}
}

// newUnittestCase names a test alike in all versions of Python. From 3.11 on, its place ends with its method.
func newUnittestCase(place, method string) *Test {
	name := strings.TrimSuffix(place, "."+method) + "." + method
	if module, unloaded := strings.CutPrefix(name, "unittest.loader._FailedTest."); unloaded {
		return &Test{Name: module, Suite: true, Prefix: module}
	}
	return &Test{Name: name}
}

func (u *unittest) begin(test *Test) {
	if u.byName == nil {
		u.byName = map[string]*Test{}
	}
	u.pending = test
	if u.list.hasRoom(len(u.tests)) {
		u.tests = append(u.tests, test)
		u.byName[test.Name] = test
	}
}

// beginFailure takes the heading of a failure's details. label is that of its subtest, if it has one.
func (u *unittest) beginFailure(name, label string) {
	u.failing = u.byName[name]
	if u.failing != nil {
		u.failing.Status = Failed
		u.failing.addFailure(label)
	}
}

// readResult ends the pending test, if a line has its result.
func (u *unittest) readResult(text string) {
	match := unittestResult.FindStringSubmatch(text)
	if match == nil {
		return
	}
	u.pending.Status = cmp.Or(statuses[match[1]], Skipped)
	if match[1] == "unexpected success" {
		u.pending.Status = Failed
	}
	u.pending = nil
}

// flush reports the tests of a run that has reached its totals.
func (u *unittest) flush() {
	for _, test := range u.tests {
		if test.Status != Absent {
			u.list.add(*test)
		}
	}
	*u = unittest{list: u.list}
}

func (*unittest) end() {}
