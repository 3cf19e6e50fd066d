package report

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// How many tests of one group a verdict's text names. Bad news gets more room.
const (
	maxGoodTests  = 5
	maxOtherTests = 15
)

// testSentences follow a number of tests: one, and several.
var testSentences = map[pb.TestChange][2]string{
	pb.TestChange_TEST_CHANGE_FIXED: {
		"test failed before the change, and passes now", "tests failed before the change, and pass now",
	},
	pb.TestChange_TEST_CHANGE_BROKEN: {
		"test fails now, and did not before", "tests fail now, and did not before",
	},
	pb.TestChange_TEST_CHANGE_STILL_FAILING: {
		"test failed before the change, and still fails", "tests failed before the change, and still fail",
	},
	pb.TestChange_TEST_CHANGE_TOLERATED: {
		"test fails, and is excused as a known failure", "tests fail, and are excused as known failures",
	},
	pb.TestChange_TEST_CHANGE_FLAKY: {
		"test is flaky: it failed once and passed once", "tests are flaky: each failed once and passed once",
	},
	pb.TestChange_TEST_CHANGE_ADDED:             {"test is new, and passes", "tests are new, and pass"},
	pb.TestChange_TEST_CHANGE_MISSING:           {"test ran before the change, and is gone", "tests ran before the change, and are gone"},
	pb.TestChange_TEST_CHANGE_NEWLY_SKIPPED:     {"test ran before, and is skipped now", "tests ran before, and are skipped now"},
	pb.TestChange_TEST_CHANGE_ADDED_BUT_SKIPPED: {"test is new, but is skipped", "tests are new, but are skipped"},
}

// TestGroup counts the tests that a change affected in one way, such as "2 still failing".
func TestGroup(group *pb.TestGroup) Remark {
	text := fmt.Sprint(group.GetCount(), " ", runs.Words(group.GetChange(), "TEST_CHANGE_"))
	switch group.GetChange() {
	case pb.TestChange_TEST_CHANGE_FIXED, pb.TestChange_TEST_CHANGE_ADDED:
		return Remark{text, Good}
	case pb.TestChange_TEST_CHANGE_BROKEN, pb.TestChange_TEST_CHANGE_STILL_FAILING, pb.TestChange_TEST_CHANGE_MISSING:
		return Remark{text, Bad}
	default:
		return Remark{text, Warn}
	}
}

// testLines says how a group of tests fared, and names them.
func testLines(group *pb.TestGroup) []string {
	remark := TestGroup(group)
	heading := remark.Text
	if forms, known := testSentences[group.GetChange()]; known {
		heading = fmt.Sprint(group.GetCount(), " ", forms[1])
		if group.GetCount() == 1 {
			heading = "1 " + forms[0]
		}
	}
	most := maxOtherTests
	if remark.Tone == Good {
		most = maxGoodTests
	}
	lines := []string{"  " + heading + ":"}
	for _, name := range TestNames(group, most) {
		lines = append(lines, "    "+prose.Line(name))
	}
	return lines
}

// TestNames names up to some number of a group's tests, with the cases of each taken together, and counts the rest.
func TestNames(group *pb.TestGroup, most int) (names []string) {
	families, cases := group.GetFamilies(), "%s, %d cases"
	if len(families) == 0 { // an earlier release kept only names, and perhaps not all
		families = runs.Families(group.GetNames(), runs.FamilyByName)
		if len(group.GetNames()) < int(group.GetCount()) {
			cases = "%s, at least %d cases"
		}
	}
	rest := int(group.GetCount())
	for _, family := range families[:min(len(families), most)] {
		name := family.GetName()
		if family.GetCases() > 1 {
			name = fmt.Sprintf(cases, name, family.GetCases())
		}
		names = append(names, name)
		rest -= int(family.GetCases())
	}
	if rest > 0 {
		names = append(names, fmt.Sprintf("and %d more", rest))
	}
	return names
}
