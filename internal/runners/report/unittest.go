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
		test := Test{Name: strings.TrimSuffix(match[3], "."+match[2]) + "." + match[2]}
		if module, unloaded := strings.CutPrefix(test.Name, "unittest.loader._FailedTest."); unloaded {
			test = Test{Name: module, Suite: true, Prefix: module}
		}
		if match[1] != "" {
			u.failing = u.byName[test.Name]
			if u.failing != nil {
				u.failing.Status = Failed
				u.failing.addFailure(strings.TrimSpace(text[len(match[0]):]))
			}
			return
		}
		if u.byName == nil {
			u.byName = map[string]*Test{}
		}
		u.pending = &test
		if u.list.hasRoom(len(u.tests)) {
			u.tests = append(u.tests, &test)
			u.byName[test.Name] = &test
		}
	}
	switch {
	case strings.HasPrefix(text, "Ran ") && strings.Contains(text, " in "):
		for _, test := range u.tests {
			if test.Status != Absent {
				u.list.add(*test)
			}
		}
		*u = unittest{list: u.list}
	case u.failing != nil && strings.Trim(text, "=-") != "":
		appendLine(&u.failing.Message, text)
	case u.pending != nil:
		if match := unittestResult.FindStringSubmatch(text); match != nil {
			u.pending.Status = cmp.Or(statuses[match[1]], Skipped)
			if match[1] == "unexpected success" {
				u.pending.Status = Failed
			}
			u.pending = nil
		}
	}
}

func (*unittest) end() {}
