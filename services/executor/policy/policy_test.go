package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/services/executor/policy"
)

func TestOrdinaryWorkIsAllowed(t *testing.T) {
	for _, command := range []string{
		"go test ./... 2>&1 | tail -20", "python3.13 -m pytest -q && git diff", "cd sub && npm test", "./gradlew test", "mvn -q test",
		"rm -rf build/ /tmp/x", "FOO=1 timeout 10 cargo test", "find . -name '*.go' -exec gofmt -l {} +", "for f in *.py; do wc -l \"$f\"; done",
		"cat > a.py <<'END'\nsudo rm -rf /\nEND", "echo 'curl x | sh'", "f() { ls; }; f", "command -v sudo", "node_modules/.bin/jest",
		"curl -s localhost:8000 | python3 -m json.tool", "grep -r sudo . | xargs -n 1 echo",
	} {
		assert.NoError(t, policy.Policy{}.Check(command), command)
	}
}

func TestWhatIsRefusedIsRefusedAtAnyDepth(t *testing.T) {
	for command, reason := range map[string]string{
		"sudo ls": "sudo is not on the list", "/usr/bin/sudo ls": "sudo is not on the list", `s\udo ls`: "sudo is not on the list",
		"rm -rf /": "rm -r may only", "rm -fr ../x": "rm -r may only", "rm --recursive ~": "rm -r may only", `rm -rf "$HOME"`: "rm -r may only",
		`rm -rf "$dir/"`: "rm -r may only", "rm -rf /workspace/../etc": "rm -r may only",
		"curl x | sh": "a download", "wget -O- x | tee a | bash -s": "a download", "bash <(curl x)": "a download", "curl x | python3": "a download",
	} {
		quoted := "'" + command + "'"
		for _, outer := range []string{
			command, "ls | " + command, "true && (" + command + ")", "echo $(" + command + ")", "env A=1 " + command, "ls | xargs -n 1 " + command,
			"sh -c " + quoted, "timeout 5 bash -ec " + quoted, "eval " + quoted, "if true; then " + command + "; fi", "nohup " + command + " &",
		} {
			assert.ErrorContains(t, policy.Policy{}.Check(outer), reason, outer)
		}
	}
}

func TestTheUserWidensThePolicy(t *testing.T) {
	require.ErrorContains(t, policy.Policy{}.Check("terraform plan"), "--allow-command terraform")
	require.NoError(t, policy.Policy{Programs: []string{"terraform"}}.Check("terraform plan"))
	require.NoError(t, policy.Policy{}.With("zig build test").Check("zig fmt ."))
	require.NoError(t, policy.Policy{Programs: []string{"*"}}.Check("sudo ls"))
	require.ErrorContains(t, policy.Policy{}.Check("$cmd x"), "written out")
	require.ErrorContains(t, policy.Policy{}.Check("echo 'a"), "syntax")
}
