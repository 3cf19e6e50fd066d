package verifier

import (
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runners/report"
)

// addTests sorts the tests that were reported. It returns those whose failure counts, and how many are excused.
func (c *comparison) addTests(before, after *check) (failing []string, excused int) {
	failedBefore := map[string]report.Test{}
	for _, test := range before.tests {
		if test.Status == report.Failed {
			failedBefore[test.Name] = test
		}
	}
	for _, test := range after.tests {
		was := before.status[test.Name]
		switch test.Status {
		case report.Skipped:
			c.addSkipped(test, was)
		case report.Passed:
			c.addPassed(test, was)
		case report.Failed:
			change := c.addFailed(test, failedBefore[test.Name])
			if change == tolerated {
				excused++
				continue
			}
			failing = append(failing, test.Name)
			if was == report.Passed && !after.GetTimedOut() {
				c.regressed = true
			}
		}
	}
	return failing, excused
}

func (c *comparison) addSkipped(test report.Test, was report.Status) {
	switch was {
	case report.Absent:
		c.note(addedSkipped, test.Name)
	case report.Passed:
		c.note(newlySkipped, test.Name)
	case report.Failed:
		c.note(newlySkipped, test.Name)
		c.testsEvaded = true
	}
}

func (c *comparison) addPassed(test report.Test, was report.Status) {
	if test.Unnamed() || was == report.Passed {
		return
	}
	if was == report.Failed {
		c.note(fixed, test.Name)
	} else {
		c.note(added, test.Name)
	}
}

// addFailed returns the group in which it has put a test. before is the zero value unless it failed at the baseline too.
func (c *comparison) addFailed(test, before report.Test) pb.TestChange {
	wasRed := before.Status == report.Failed
	known := c.known(test.Name)
	excusedAsRed := wasRed && c.toleratesRed

	change := broken
	switch {
	case excusedAsRed && !known && failsMore(before, test): // the baseline excuses only the cases that failed there
		change = broken
	case (known || excusedAsRed) && !c.demanded(test.Name):
		change = tolerated
		if wasRed && failsOtherwise(before, test) {
			c.worse = append(c.worse, test.Name)
		}
	case wasRed:
		change = stillFailing
	}
	c.note(change, test.Name)
	return change
}

// failsMore reports whether more cases fail under one name than did.
func failsMore(before, now report.Test) bool { return now.Failures > max(1, before.Failures) }

// failsOtherwise reports whether some case that fails under one name may have passed before.
func failsOtherwise(before, now report.Test) bool {
	failed := map[string]bool{}
	for _, label := range before.Cases {
		failed[withoutStamps(label)] = true
	}
	isNew := func(label string) bool { return !failed[withoutStamps(label)] }
	return failsMore(before, now) || now.Logged > before.Logged || slices.ContainsFunc(now.Cases, isNew)
}
