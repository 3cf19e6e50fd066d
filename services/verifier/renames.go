package verifier

import (
	"maps"
	"regexp"
	"slices"

	"github.com/greenlight/greenlight/internal/runners/report"
)

var (
	// stamp matches a date, a time, a long number, an address or a UUID.
	stamp = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|0x[0-9a-f]+` +
		`|\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (\w{3} \d+|\d+ \w{3})|\d[\d.:/TZ+-]{2,}\d`)
	wordWithDigit = regexp.MustCompile(`[\pL\d]*\d[\pL\d]*`)
)

func withoutStamps(name string) string { return stamp.ReplaceAllString(name, "#") }

func withoutNumbers(name string) string { return wordWithDigit.ReplaceAllString(name, "#") }

// A renaming pairs the tests that only the baseline has with those that only a later pass has.
type renaming struct {
	gone, fresh []report.Test
	// names are the later names, by the baseline's.
	names map[string]string
}

// align gives a check of the baseline with its tests under the names that they have now, where a name varies from
// run to run. For a test that did not fail, it is enough that the names differ in a time or the like. Otherwise
// a rerun must have shown that the name varies, since a failing case also gets a new name when its data is changed.
func align(before, after *check) *check {
	r := renaming{gone: before.without(after), fresh: after.without(before), names: map[string]string{}}
	if len(r.gone) == 0 || len(r.fresh) == 0 {
		return before
	}
	r.pair(withoutStamps, func(test report.Test) bool { return test.Status != report.Failed })
	r.fresh = slices.DeleteFunc(r.fresh, func(test report.Test) bool { return !after.varying[test.Name] })
	r.pair(withoutNumbers, func(report.Test) bool { return true })
	// What is left can only be paired by its order, which must not decide what is excused.
	allPass := !slices.ContainsFunc(r.fresh, func(test report.Test) bool { return test.Status != report.Passed })
	if allPass && len(r.gone) <= len(r.fresh) {
		r.pair(func(string) string { return "" }, func(report.Test) bool { return true })
	}

	aligned := &check{CheckResult: before.CheckResult, tests: slices.Clone(before.tests), status: maps.Clone(before.status)}
	for i, test := range aligned.tests {
		if name, renamed := r.names[test.Name]; renamed {
			delete(aligned.status, test.Name)
			aligned.tests[i].Name = name
			aligned.status[name] = test.Status
		}
	}
	return aligned
}

// pair takes, in order, the tests whose names give the same key.
func (r *renaming) pair(key func(name string) string, eligible func(gone report.Test) bool) {
	waiting, taken := map[string][]string{}, map[string]bool{}
	for _, test := range r.fresh {
		k := key(test.Name)
		waiting[k] = append(waiting[k], test.Name)
	}
	r.gone = slices.DeleteFunc(r.gone, func(test report.Test) bool {
		k := key(test.Name)
		if len(waiting[k]) == 0 || !eligible(test) {
			return false
		}
		name := waiting[k][0]
		waiting[k] = waiting[k][1:]
		r.names[test.Name] = name
		taken[name] = true
		return true
	})
	r.fresh = slices.DeleteFunc(r.fresh, func(test report.Test) bool { return taken[test.Name] })
}

// without lists the tests whose names the other check lacks.
func (c *check) without(other *check) (tests []report.Test) {
	for _, test := range c.tests {
		if !test.Suite && other.status[test.Name] == report.Absent {
			tests = append(tests, test)
		}
	}
	return tests
}

// family groups the names that a test may have in another run, for a recheck to go by.
func (c *check) family(test report.Test) string {
	steady := withoutStamps(test.Name)
	switch {
	case test.Family != "":
		return test.Family
	case steady != test.Name:
		return steady
	case c.varying[test.Name]:
		return "names that vary"
	}
	return ""
}
