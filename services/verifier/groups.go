package verifier

import (
	"maps"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// maxGroupNames is how many tests, and how many families, a group names.
const maxGroupNames = 50

// testGroups counts each family's cases before it cuts a list short.
func testGroups(c *comparison, work *pass) (all []*pb.TestGroup) {
	familyOf := map[string]string{}
	for _, check := range slices.Concat(c.baseline.checks, work.checks) { // only the baseline has the tests that are gone
		for _, test := range check.tests {
			familyOf[test.Name] = strings.ToValidUTF8(test.Family, "")
		}
	}
	for _, change := range slices.Sorted(maps.Keys(c.groups)) {
		names := c.groups[change]
		if len(names) == 0 {
			continue
		}
		families := runs.Families(names, func(name string) string { return familyOf[name] })
		all = append(all, &pb.TestGroup{
			Change:   change,
			Count:    uint32(len(names)),
			Names:    names[:min(len(names), maxGroupNames)],
			Families: families[:min(len(families), maxGroupNames)],
		})
	}
	return all
}
