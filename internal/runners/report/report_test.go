package report_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/runners/report"
)

// recorded holds what each file in testdata says. They are real runners' output on a few tests of our own.
// + passed, - failed, ~ skipped, ! could not load.
var recorded = map[string]string{
	"pytest.xml":   "!test_broken|-test_shop.Shop.test_fails|+test_shop.Shop.test_passes|~test_shop.Shop.test_skips",
	"unittest.log": "!test_broken|-test_shop.Shop.test_fails|+test_shop.Shop.test_passes|~test_shop.Shop.test_skips",
	"surefire.xml": "+ShopTest.passes|-ShopTest.fails|~ShopTest.skips|+ShopTest$Inner.deep",
	"gradle.xml":   "+ShopTest.passes()|-ShopTest.fails()|~ShopTest.skips()|+ShopTest$Inner.deep()",
	"go.log":       goTests, "go-json.log": goTests,
	"node18.log": nodeTests, "node22.log": nodeTests, "node22-spec.log": nodeTests,
	"cargo.log": "+shop src/lib.rs > tests::passes|-shop src/lib.rs > tests::fails|~shop src/lib.rs > tests::skips|" +
		"+outer tests/outer.rs > passes|+shop > src/lib.rs - total",
}

const (
	goTests = "+example.com/shop.TestPasses|-example.com/shop.TestCases|-example.com/shop.TestCases/fails|~example.com/shop.TestCases/skips|" +
		"!example.com/shop/broken|-example.com/shop/sub.TestPanics"
	nodeTests = "!broken.test.js|+passes #1|-cart|-cart > fails|~cart > skips"
)

func read(log, junit string) ([]report.Test, error) {
	return report.Read(strings.NewReader(log), strings.NewReader(junit))
}

func TestRealRunners(t *testing.T) {
	for name, want := range recorded {
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile("testdata/" + name)
			require.NoError(t, err)
			log, junit := string(data), ""
			if strings.HasSuffix(name, ".xml") {
				log, junit = junit, log
			}
			tests, err := read(log, junit)
			require.NoError(t, err)
			var got []string
			for _, test := range tests {
				mark := map[report.Status]string{report.Passed: "+", report.Failed: "-", report.Skipped: "~"}[test.Status]
				if test.Suite {
					mark = "!"
					assert.Contains(t, test.Message, "nowhere", test.Name)
				} else if regexp.MustCompile(`fails|Panics`).MatchString(test.Name) {
					assert.Contains(t, test.Message, "wrong total", test.Name)
				}
				got = append(got, mark+test.Name)
			}
			require.ElementsMatch(t, strings.Split(want, "|"), got)
		})
	}
}

func TestOtherOutputNamesNoTests(t *testing.T) {
	for _, log := range []string{
		"", "ok 1 file copied\n", "test the west ... ok\n", "✔ built (12ms)\n", "ok  \tpkg\t0.1s\n",
		"--- FAIL: TestOnly (0.00s)\nFAIL\nFAIL\tpkg\t0.1s\n", strings.Repeat("x", 1<<20),
	} {
		tests, err := read(log, "")
		require.NoError(t, err)
		assert.Empty(t, tests, "%.40q", log)
	}
}

func TestAnUntitledResultKeepsItsNameWhenATestIsAddedBeforeIt(t *testing.T) {
	before, _ := read("TAP version 13\nok 1 # SKIP\n", "")
	after, _ := read("TAP version 13\nok 1 new\nok 2 # SKIP\n", "")
	require.Equal(t, before[0], after[1])
}

func TestOddXMLIsRead(t *testing.T) {
	tests, err := read("", `<?xml version="1.0" encoding="ISO-8859-1"?><testsuite><testcase classname="a" name="`+"\xfc"+`"/>`+
		`<testcase classname="a" name="b"><failure>`+"\x1b[31mred\x00"+`</failure></testcase><testcase classname="a" name="b"/></testsuite>`)
	require.NoError(t, err)
	require.Equal(t, "a.\uFFFD|a.b|red|a.b  (2)", tests[0].Name+"|"+tests[1].Name+"|"+tests[1].Message+"|"+tests[2].Name)
}

func TestMalformedReportsAreRefusedWithTheReason(t *testing.T) {
	for reason, input := range map[string][2]string{
		"unexpected EOF":        {"", `<testsuite><testcase name="a">`},
		"nested too deeply":     {"", strings.Repeat("<a>", 1000)},
		"invalid character ent": {"", `<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>`},
	} {
		_, err := read(input[0], input[1])
		assert.ErrorContains(t, err, reason)
	}
}

func FuzzRead(f *testing.F) {
	for name := range recorded {
		data, err := os.ReadFile("testdata/" + name)
		require.NoError(f, err)
		f.Add(string(data))
	}
	f.Fuzz(func(t *testing.T, input string) {
		fromLog, _ := read(input, "")
		fromXML, _ := read("", input)
		for _, tests := range [][]report.Test{fromLog, fromXML} {
			seen := map[string]bool{}
			for _, test := range tests {
				require.False(t, seen[test.Name], "%q is there twice", test.Name)
				require.True(t, utf8.ValidString(test.Name+" "+test.Message), "%#v", test)
				require.True(t, len(test.Name) < 400 && len(test.Message) < 8000, "%#v", test)
				require.NotEqual(t, report.Absent, test.Status)
				seen[test.Name] = true
			}
		}
	})
}

// BenchmarkLargestReport gives the memory that is held after reading a report at the limits, as a ratio to its size.
func BenchmarkLargestReport(b *testing.B) {
	var junit strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&junit, `<testcase classname="a" name="%d"><failure>%s</failure></testcase>`, i, strings.Repeat("x", 90))
	}
	input := junit.String()
	var before, after runtime.MemStats
	for b.Loop() {
		runtime.GC()
		runtime.ReadMemStats(&before)
		tests, err := read("", input)
		runtime.GC()
		runtime.ReadMemStats(&after)
		require.NoError(b, err)
		require.Len(b, tests, 200_000)
	}
	b.ReportMetric(float64(after.HeapAlloc-before.HeapAlloc)/float64(len(input)), "held/input")
}
