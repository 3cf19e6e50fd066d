package operator

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

func readGateway(t *testing.T, args ...string) (host.Config, error) {
	t.Setenv("GH_TOKEN", "token")
	hosting, forges, flags := New(), new(Forges), pflag.NewFlagSet("serve", pflag.ContinueOnError)
	hosting.AddTo(flags, false)
	forges.Define(flags)
	require.NoError(t, flags.Parse(args))
	config, err := hosting.Config(pb.Sandbox_SANDBOX_UNSPECIFIED, bus.Gateway)
	require.NoError(t, err)
	err = forges.Read(&config)
	return config, err
}

func TestRepositoriesAsPeopleNameThem(t *testing.T) {
	for given, want := range map[string]string{
		"github.com/a/b":                 "default https://github.com/a/b",
		"https://github.com/a/b/":        "default https://github.com/a/b",
		"red=https://github.com/a/b.git": "red https://github.com/a/b.git",
		"red=git@github.com:a/b.git":     "red git@github.com:a/b.git",
	} {
		config, err := readGateway(t, "--forge-repo", " "+given+" ")
		require.NoError(t, err, given)
		repository := config.Gateway.Following.Repositories[0]
		require.Equal(t, want, repository.Tenant+" "+repository.URL)
	}
	for given, want := range map[string]string{
		"https://github.com/a/b/pull/1":             "the repository itself",
		"https://github.com/a/b?tab=readme":         "the repository itself",
		"https://me:secret@github.com/a/b":          "holds credentials",
		"https://git.example.com/a/b":               "--forge git.example.com=",
		"Red Team=github.com/a/b":                   "a tenant must be",
		"github.com/a/b,red=git@github.com:A/b.git": "given twice",
	} {
		_, err := readGateway(t, "--forge-repo", given)
		require.ErrorContains(t, err, want, given)
	}
}

func TestAnOpenNetworkGetsNoCodeThatNobodyHasApproved(t *testing.T) {
	for _, flag := range []string{"--pod-open-network", "--setup-network=lan", "--setup-secret=KEY"} {
		_, err := readGateway(t, "--forge-verify", "all", flag)
		require.ErrorContains(t, err, "runs anyone's code", flag)
	}
	config, err := readGateway(t, "--pod-open-network")
	require.NoError(t, err)
	require.True(t, config.Gateway.NoThrowaway)
}
