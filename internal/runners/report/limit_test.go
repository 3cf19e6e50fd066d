package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAReportOfTooManyTestsIsRefused(t *testing.T) {
	const limit = 20
	require.Equal(t, 200_000, maxTests, "the manual gives this limit")
	for name, c := range map[string]struct{ start, test, end string }{
		"junit":    {"", "<testcase/>", ""},
		"tap":      {"TAP version 13\n", "ok 1 - a\n", ""},
		"cargo":    {"  Running unittests src/lib.rs (target/debug/deps/shop)\n", "test a ... ok\n", ""},
		"go":       {"", "=== RUN   TestA\n--- PASS: TestA (0.00s)\n", "ok  \tshop\t0.1s\n"},
		"node":     {"", "✔ a (1ms)\n", "ℹ tests 1\n"},
		"unittest": {"", "test_a (shop.A.test_a) ... ok\n", "Ran 1 test in 0.1s\n"},
	} {
		t.Run(name, func(t *testing.T) {
			read := func(count int) ([]Test, error) {
				log, junit := c.start+strings.Repeat(c.test, count)+c.end, ""
				if name == "junit" {
					log, junit = "", log
				}
				return readUpTo(limit, strings.NewReader(log), strings.NewReader(junit))
			}
			tests, err := read(limit)
			require.NoError(t, err)
			require.Len(t, tests, limit)
			for _, count := range []int{limit + 1, limit + 5} {
				_, err = read(count)
				require.ErrorContains(t, err, "limit of 20 tests")
			}
		})
	}
}
