package backend_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/executor/internal/backend/docker"
)

func containers(tb testing.TB, e *docker.Engine) string {
	return testbed.Docker(tb, "ps", "--all", "--quiet", "--filter", "label=greenlight.installation="+e.Installation)
}

func TestAContainerIsConfinedAndThenGone(t *testing.T) {
	e := engine(t)
	box := open(t, e, testbed.BareImage, "true")
	require.Equal(t, "none 0", testbed.Docker(t, "inspect", "--format", "{{.HostConfig.NetworkMode}} {{len .Mounts}}", containers(t, e)))
	require.Equal(t, "lo", run(t, box, "ls /sys/class/net"))
	require.Equal(t, "CapEff:\t0000000000000000", run(t, box, "grep CapEff /proc/self/status"))
	require.NotZero(t, try(t, box, "echo noise > /proc/1/fd/1").GetCode())
	require.Equal(t, "well", run(t, box, "echo well"))
	box.Close()
	require.Empty(t, containers(t, e))
}

func TestLimitsHoldOrTheEngineIsRefused(t *testing.T) {
	e := engine(t)
	e.Limits.Optional = false
	if testbed.Unlimited() {
		_, err := e.Open(t.Context(), specFor(testbed.BareImage))
		require.ErrorContains(t, err, "--allow-unlimited")
		require.Empty(t, containers(t, e))
		return
	}
	box := open(t, e, testbed.FullImage, "true")
	const format = "{{with .HostConfig}}{{.Memory}} {{.PidsLimit}} {{.CpuQuota}}/{{.CpuPeriod}}{{end}}"
	require.Equal(t, fmt.Sprint(memory, " 256 100000/100000"), testbed.Docker(t, "inspect", "--format", format, containers(t, e)))
	require.True(t, try(t, box, `python3 -c 'b"x" * (1 << 30)'`).GetOutOfMemory())
	require.False(t, try(t, box, "false").GetOutOfMemory())
}

func TestOddImages(t *testing.T) {
	for name, c := range map[string]struct{ from, build, change, command, want string }{
		"entrypoint":  {testbed.BareImage, "true", `ENTRYPOINT ["false"]`, "echo fine", "fine"},
		"user":        {testbed.BareImage, "true", "USER 1001", "touch a $HOME/b && id -u", "1001"},
		"path-in-env": {testbed.FullImage, "mkdir /opt/x; ln -s /bin/echo /opt/x/tool", "ENV PATH=/opt/x:/usr/bin", "tool fine", "fine"},
		"bashrc": {testbed.FullImage, `printf '[ -z "$PS1" ] && return\nexport CONDA=active\n' > /root/.bashrc`, "USER root",
			"echo $CONDA", "active"},
		"volume":       {testbed.BareImage, "true", "VOLUME /workspace", "cat prepared", "yes"},
		"other-folder": {testbed.BareImage, "true", "WORKDIR /app", "cat prepared", "yes"},
	} {
		t.Run(name, func(t *testing.T) {
			e := engine(t)
			image := testbed.Derive(t, c.from, c.build, c.change)
			require.Equal(t, c.want, run(t, open(t, e, image, "echo yes > prepared"), c.command))
		})
	}
}

func TestASweepTakesOnlyItsOwnInstallations(t *testing.T) {
	own, other := engine(t), engine(t)
	for _, e := range []*docker.Engine{own, other} {
		label := "greenlight.installation=" + e.Installation
		testbed.Docker(t, "run", "--network=none", "--pids-limit=256", "--label", label, testbed.BareImage, "true")
	}
	require.NoError(t, own.Sweep(t.Context()))
	require.Empty(t, containers(t, own))
	require.NotEmpty(t, containers(t, other))
	require.NoError(t, other.Sweep(t.Context()))
}
