package runs

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// minCases is the fewest cases that are taken together. Fewer say more by their own names.
const minCases = 3

// Families takes together the tests for which familyOf gives one name, in the order in which each first appears.
func Families(tests []string, familyOf func(test string) string) (families []*pb.TestFamily) {
	cases := map[string]uint32{}
	for _, test := range tests {
		cases[familyOf(test)]++
	}
	listed := map[string]bool{}
	for _, test := range tests {
		family := familyOf(test)
		switch {
		case family == "" || cases[family] < minCases:
			families = append(families, &pb.TestFamily{Name: test, Cases: 1})
		case !listed[family]:
			listed[family] = true
			families = append(families, &pb.TestFamily{Name: strings.TrimSpace(family), Cases: cases[family]})
		}
	}
	return families
}

// FamilyByName is the family of a test that is named as in test_parse[empty], and otherwise empty.
func FamilyByName(test string) string {
	family, _, hasParameters := strings.Cut(test, "[")
	if !hasParameters {
		return ""
	}
	return family
}

// shortList takes the cases of each test together, unless the list is short as it is.
func shortList(tests []string) (names []string) {
	const short = 5
	if len(tests) <= short {
		return tests
	}
	for _, family := range Families(tests, FamilyByName) {
		name := family.GetName()
		if family.GetCases() > 1 {
			name += fmt.Sprintf(" (%d cases)", family.GetCases())
		}
		names = append(names, name)
	}
	return names
}

// Names lists some tests in a sentence. It quotes the names that could be taken for two.
func Names(tests []string) string { return prose.Some(QuotedNames(shortList(tests))) }

// QuotedNames puts quotes around each test's name that holds a comma or a semicolon.
func QuotedNames(tests []string) (names []string) {
	for _, name := range tests {
		if strings.ContainsAny(name, ",;") {
			name = `"` + name + `"`
		}
		names = append(names, name)
	}
	return names
}
