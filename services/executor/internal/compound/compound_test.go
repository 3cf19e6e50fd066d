package compound_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/services/executor/internal/compound"
)

// tools are a linter that finds a fault, and a program that prints without end.
const tools = `lint() { echo "a.py: bad"; return 3; }; chatter() { yes; }; `

// commands give what is found in each: "!" before a failure, "?" before a doubt, "~" before one that may be expected.
var commands = map[string]string{
	"lint | grep -q bad":                              "~lint=3",
	"test -z \"$(lint >&2)\"":                         "~lint >&2=3",
	"if [ -n \"`lint >&2`\" ]; then exit 1; fi":       "~lint >&2=3",
	"test \"$(lint)\" = 'a.py: bad'":                  "",
	"export A=\"$(lint)\"; echo \"$A\"":               "~lint=3",
	"a=$(lint | tail -1); echo \"$a\"":                "~lint=3",
	"echo $( (echo a) | cat) $(echo $(lint))":         "~lint=3",
	"echo \"$(cat <<EOF\na\nEOF\n)\" $((1 + 2))":      "",
	"echo `echo \\`echo a\\``":                        "",
	"for f in $(lint); do echo $f; done":              "?lint=3",
	"for f in $(echo a | grep b); do lint; done":      "",
	"[[ a ]]; cat <(lint)":                            "~lint=3",
	"[[ a ]]; ((n++)); ((n == 0)); true":              "!((n == 0))=1",
	"if ! lint | tee log; then exit 1; fi":            "?lint=3",
	"lint | tee log || bad=1; test -z \"$bad\"":       "?lint=3",
	"if lint | grep worse; then exit 1; fi":           "",
	"(set +e; lint); lint -a; true":                   "!(set +e; lint)=3!lint -a=3",
	"ls none 2>/dev/null; cat none 2>/dev/null\ntrue": "",
	"v=$(git -C none describe 2>/dev/null); true":     "",
	"git -C none ls-files 2>/dev/null | xargs true":   "!git -C none ls-files 2>/dev/null=128",
	"lint 2>/dev/null; true":                          "!lint 2>/dev/null=3",
	"git fetch origin main\ntrue":                     "",
	"read -r a </dev/null\ntrue":                      "",
	"test -z \"$(lint >&2)\" && true":                 "~lint >&2=3",
	"sh -ec 'false | tail -5'":                        "!false=1",
	"bash -c \"false; sh -c 'false -a; echo a'\"":     "!false=1!false -a=1",
	"a=b; sh -c \"false; echo $a\"":                   "",
	"lint >/dev/null 2>&1 && true\ntrue":              "~lint >/dev/null 2>&1=3",
	"lint":                                            "",
	"true && lint":                                    "",
	"lint\ntrue":                                      "!lint=3",
	"lint; true":                                      "!lint=3",
	"lint # first\n\n# then\ntrue\n":                  "!lint=3",
	"lint \\\n  --fast\ntrue":                         `!lint \=3`,
	"lint; echo \"exit $?\"":                          "!lint=3",
	"lint\ntrue || exit $?":                           "!lint=3",
	"lint\nif [ $? = 3 ]; then true; fi":              "",
	"ls *.orig 2>/dev/null | wc -l":                   "",
	"cat none | sort":                                 "?cat none=1",
	"cat none; true":                                  "",
	"lint && true\ntrue":                              "!lint=3",
	"true && lint && true\ntrue":                      "!lint=3",
	"lint && test -d . && true\ntrue":                 "!lint=3",
	"test -d . && lint\ntrue":                         "!lint=3",
	"false || lint\ntrue":                             "!lint=3",
	"! echo é | grep é\ntrue":                         "!! echo é | grep é=1",
	"test -f none\ntrue":                              "!test -f none=1",
	"[[ -f none ]]\ntrue":                             "![[ -f none ]]=1",
	"(cd . && exit 4)\ntrue":                          "!(cd . && exit 4)=4",
	"{ lint; true; } 2>&1":                            "!lint=3",
	"if true; then lint; fi\ntrue":                    "!lint=3",
	"case a in a) lint;; esac\ntrue":                  "!lint=3",
	"for n in 1 0; do test $n = 0; done":              "!test $n = 0=1",
	"all() { lint; true; }\nall":                      "!lint=3",
	"lint & true & wait":                              "!lint=3",
	"sh <<EOF\nexit 5\nEOF\ntrue":                     "!sh <<EOF=5",
	"sh <<'EOF' | cat\nexit 5\nEOF":                   "!sh <<'EOF'=5",
	"set +e; false; set -e; ! true; true":             "!! true=1",
	"set -e\nlint && true\ntrue":                      "!lint=3",
	"lint | tail -5":                                  "!lint=3",
	"lint 2>&1 | cat | tail -5":                       "!lint 2>&1=3",
	"set -e; lint | tail -5":                          "!lint=3",
	"cd . && lint | tail -5 || exit 1":                "!lint=3",
	"(lint; true) | cat":                              "!lint=3",
	"echo a | { cat; lint; true; }":                   "!lint=3",
	"lint | grep -v old":                              "?lint=3",
	"said=$(lint)\necho \"$said\"":                    "?said=$(lint)=3",
	"chatter | head -1":                               "?chatter=141",
	"yes | head -1":                                   "",
	"seq 1000000 | sort -n | head -1":                 "",
	"chatter | grep -q y":                             "",
	"echo a | grep b | wc -l":                         "",
	"echo none | xargs grep -s a | wc -l":             "",
	"n=$(echo a | grep -c b)\ntest $n = 0":            "",
	"! lint | grep bad":                               "",
	"lint || true\ntrue":                              "",
	"lint | tail -5 || true":                          "",
	"if lint; then false; fi\ntrue":                   "",
	"test -f none && lint\ntrue":                      "",
	"lint && exit 1\ntrue":                            "",
	"lint\ntest $? = 3":                               "",
	"lint; code=$?; true; exit $code":                 "",
	"set +e\nlint\ntrue":                              "",
	"rm none 2>/dev/null; true":                       "",
	"sleep 9 >/dev/null & kill $!; wait":              "",
	"for n in 1 2; do lint && break; done":            "",
	"set -e\ntest -f none && true\necho on":           "",
}

func run(t *testing.T, shell, command string) (output []byte, code int) {
	t.Helper()
	process := exec.CommandContext(t.Context(), shell, "-c", command)
	process.Dir = t.TempDir()
	output, _ = process.Output()
	require.NotNil(t, process.ProcessState)
	return output, process.ProcessState.ExitCode()
}

func TestLostFailuresAreFoundAndTheCommandRunsAsItWould(t *testing.T) {
	shells := []string{"bash", "sh"}
	if testing.Short() {
		shells = shells[:1]
	}
	for _, shell := range shells {
		for command, want := range commands {
			if shell == "sh" && strings.Contains(command, "[[") {
				continue
			}
			script := compound.Watch(command, t.TempDir())
			plainOutput, plainCode := run(t, shell, tools+command)
			output, code := run(t, shell, tools+script.Text)
			assert.Equal(t, string(plainOutput), string(output), "%s: %s", shell, script.Text)
			assert.Equal(t, plainCode, code, "%s: %s", shell, script.Text)

			marks, _ := run(t, shell, script.ListMarks)
			failed, doubtful := script.Failures(marks, output)
			var found string
			for _, part := range failed {
				found += fmt.Sprintf("!%s=%d", part.GetCommand(), part.GetExitCode())
			}
			for _, part := range doubtful {
				sign := "?"
				if part.GetMayBeExpected() {
					sign = "~"
				}
				found += sign + fmt.Sprintf("%s=%d", part.GetCommand(), part.GetExitCode())
			}
			assert.Equal(t, want, found, "%s: %s", shell, command)
		}
	}
}

func TestACommandThatReadsPipeStatusGetsIt(t *testing.T) {
	script := compound.Watch(`lint | cat; exit "${PIPESTATUS[0]}"`, t.TempDir())
	_, code := run(t, "bash", tools+script.Text)
	require.Equal(t, 3, code)
}

func TestACommandThatCannotBeParsedRunsAsItIsAndIsDoubted(t *testing.T) {
	script := compound.Watch("true\nfi", t.TempDir())
	require.Equal(t, "true\nfi", script.Text)
	_, doubtful := script.Failures(nil, nil)
	require.Len(t, doubtful, 1)
}
