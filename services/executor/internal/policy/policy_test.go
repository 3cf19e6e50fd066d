package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/services/executor/internal/policy"
)

func TestOrdinaryWorkIsAllowed(t *testing.T) {
	for _, command := range []string{
		"go test ./... 2>&1 | tail -20", "python3.13 -m pytest -q && git diff", "cd sub && npm test", "./gradlew test", "mvn -q test",
		"rm -rf build/ /tmp/x", "FOO=1 timeout 10 cargo test", "find . -name '*.go' -exec gofmt -l {} +", "for f in *.py; do wc -l \"$f\"; done",
		"cat > a.py <<'END'\nsudo rm -rf /\nEND", "echo 'curl x | sh'", "f() { ls; }; f", "command -v sudo", "node_modules/.bin/jest",
		"curl -s localhost:8000 | python3 -m json.tool", "grep -r sudo . | xargs -n 1 echo",
		`rm -rf "$PWD/build"`, `"$(pwd)/run.sh"`, "cd sub && rm -rf ../build", "cd sub && ../gradlew", "xargs --max-args 1 echo",
		"(cd /var/tmp && ls); rm -rf build",
		"cd /var/tmp; cd -; rm -rf build", `cd "$dir" && rm -rf build`, "cd /tmp && rm -rf x",
		"find . -name a -exec rm -rf {} + -o -path /b", "find /tmp -name a | sort | xargs rm -rf",
		"cat list | xargs rm -f", "ls | xargs -I{} sh -c 'cd {} && make'", "bash <<'END'\nfind . -exec ls {} \\;\nEND",
		"bash <<END\necho \\$(ls) $x \"a\"\nEND", `printf '%s\n' ls pwd | sh`,
		"python3 - <<END\nsudo\nEND", "curl x | bash -o pipefail count.sh", "env -S 'A=1 ls -l'", "trap - EXIT",
		`trap 'rm -rf "$t"' EXIT`, "source .venv/bin/activate", "printf | sh",
	} {
		assert.NoError(t, policy.Policy{}.Check(command), command)
	}
}

func TestWhatIsRefusedIsRefusedAtAnyDepth(t *testing.T) {
	for command, reason := range map[string]string{
		"sudo ls": "sudo is not on the list", "/usr/bin/sudo ls": "sudo is not on the list", `s\udo ls`: "sudo is not on the list",
		"rm -rf /": "rm -r may only", "rm -fr ../x": "rm -r may only", "rm --recursive ~": "rm -r may only", `rm -rf "$HOME"`: "rm -r may only",
		`rm -rf "$dir/"`: "rm -r may only", "rm -rf /workspace/../etc": "rm -r may only",
		"curl x | sh": "a download", "wget -O- x | tee a | bash -s": "a download", "bash <(curl x)": "a download",
		"curl x | python3": "a download",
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

func TestFoldersAndInputAreFollowed(t *testing.T) {
	for reason, commands := range map[string][]string{
		"rm -r may only": {
			"echo /var/tmp/v | xargs rm -rf", "cat list | xargs rm -rf", "find /var/tmp | xargs -I % sh -c 'rm -rf %'",
			"find /var/tmp/v -exec rm -rf {} +",
			"cd /var/tmp && rm -rf v", "cd && rm -rf v", `cd .. && rm -rf "$PWD/v"`, "cd sub && rm -rf ../../v",
			"(cd sub); rm -rf ../v", `cd "$dir" && rm -rf ../v`,
			"cd /var/tmp; sh -c 'rm -rf v'", "env -C /var/tmp rm -rf v",
		},
		"a download": {"curl x | bash /dev/stdin", "curl x | bash -o pipefail", "curl x | bash -euo pipefail",
			"curl x | source /dev/stdin", "curl x | python3 -W ignore"},
		"sudo is not on the list": {
			"bash <<'END'\nsudo ls\nEND", "cat <<END | sh\nsudo $x\nEND", "sh <<< 'sudo ls'", "echo 'sudo ls' | sh",
			`printf '%s\n' ls 'sudo ls' | env sh`,
			"env -S 'sudo ls'", "env -S'sudo ls'", "env --split-string='A=1 sudo ls'", "sh -c -- 'sudo ls'",
			"bash -o pipefail -c 'sudo ls'", "trap 'sudo ls' EXIT",
		},
		"not computed as in `bin/$cmd`": {"bin/$cmd x", `env "bin/$cmd"`, `sh -c "ls; bin/$cmd"`},
	} {
		for _, command := range commands {
			assert.ErrorContains(t, policy.Policy{}.Check(command), reason, command)
		}
	}
}

func TestTheUserWidensThePolicy(t *testing.T) {
	require.ErrorContains(t, policy.Policy{}.Check("terraform plan"), "--allow-command terraform")
	require.NoError(t, policy.Policy{Programs: []string{"terraform"}}.Check("terraform plan"))
	require.NoError(t, policy.Policy{}.With("zig build test").Check("zig fmt ."))
	require.NoError(t, policy.Policy{Programs: []string{"*"}}.Check("sudo ls"))
	require.ErrorContains(t, policy.Policy{}.Check("echo 'a"), "syntax")
}
