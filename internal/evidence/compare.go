package evidence

import pb "github.com/greenlight/greenlight/gen/greenlight/v1"

// absent is the status of a test that one side lacks.
const absent = pb.TestStatus_TEST_STATUS_UNSPECIFIED

// Compare lists the tests that did not end as attested. A test that was seen to be flaky may
// end either way, and a case that is named after a time or an address may have another name.
func Compare(attested, found []*pb.TestResult) (differences []*pb.TestDifference) {
	before, now := byName(attested), byName(found)
	gone, added := unmatched(attested, now), unmatched(found, before)
	for _, test := range attested {
		status := now[nameOf(test)]
		renamed := status == absent && added.take(test)
		if !renamed && !agree(test.GetStatus(), status) {
			differences = append(differences, &pb.TestDifference{
				Check:    test.GetCheck(),
				Name:     test.GetName(),
				Attested: test.GetStatus(),
				Found:    status,
			})
		}
	}
	for _, test := range found {
		if before[nameOf(test)] != absent {
			continue
		}
		renamed := gone.take(test)
		if !renamed {
			differences = append(differences, &pb.TestDifference{Check: test.GetCheck(), Name: test.GetName(), Found: test.GetStatus()})
		}
	}
	return differences
}

func agree(a, b pb.TestStatus) bool {
	ran := func(status pb.TestStatus) bool {
		return status != absent && status != pb.TestStatus_TEST_STATUS_SKIPPED
	}
	flaky := a == pb.TestStatus_TEST_STATUS_FLAKY || b == pb.TestStatus_TEST_STATUS_FLAKY
	return a == b || (ran(a) && ran(b) && flaky)
}

type name struct {
	check uint32
	text  string
}

func nameOf(test *pb.TestResult) name { return name{test.GetCheck(), test.GetName()} }

func byName(tests []*pb.TestResult) map[name]pb.TestStatus {
	statuses := make(map[name]pb.TestStatus, len(tests))
	for _, test := range tests {
		statuses[nameOf(test)] = test.GetStatus()
	}
	return statuses
}

// spares counts, by family, the cases that passed under a name that the other side lacks.
type spares map[name]int

func renamable(test *pb.TestResult) bool {
	return test.GetFamily() != "" && test.GetStatus() == pb.TestStatus_TEST_STATUS_PASSED
}

func unmatched(tests []*pb.TestResult, other map[name]pb.TestStatus) spares {
	s := spares{}
	for _, test := range tests {
		if renamable(test) && other[nameOf(test)] == absent {
			s[name{test.GetCheck(), test.GetFamily()}]++
		}
	}
	return s
}

// take uses up a case that could be this one under another name.
func (s spares) take(test *pb.TestResult) bool {
	family := name{test.GetCheck(), test.GetFamily()}
	if !renamable(test) || s[family] == 0 {
		return false
	}
	s[family]--
	return true
}
