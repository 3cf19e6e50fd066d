package verifier

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	text "github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runners/report"
)

func TestFamiliesAreCountedBeforeTheNamesAreCutShort(t *testing.T) {
	var gone []report.Test
	for i := range 120 {
		gone = append(gone, report.Test{Name: fmt.Sprint("TestParse/", i), Family: "TestParse"})
	}
	gone = append(gone, report.Test{Name: "TestAlone"}, report.Test{Name: "test_one[a]", Family: "test_one"})
	c := &comparison{groups: map[pb.TestChange][]string{}, baseline: pass{checks: []*check{{tests: gone}}}}
	for _, test := range gone {
		c.note(missing, test.Name)
	}
	group := testGroups(c, &pass{})[0]
	require.Len(t, group.GetNames(), 50)
	require.Equal(t, []string{"TestParse, 120 cases", "TestAlone", "test_one[a]"}, text.TestNames(group, 5))
}
