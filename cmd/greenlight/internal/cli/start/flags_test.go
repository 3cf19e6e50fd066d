package start

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// parse reads the flags of run as the command does, after setting variables given as NAME=VALUE.
func parse(t *testing.T, variables, args string) (*pb.RunSpec, error) {
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	a := app.New()
	command := new(cobra.Command)
	f := NewFlags(a, pb.RunKind_RUN_KIND_CHANGE, command.Flags())
	require.NoError(t, command.ParseFlags(strings.Fields(args)))
	require.NoError(t, option.FromEnvironment(command.Flags()))
	require.NoError(t, f.SetTask("Greet"))
	return f.Spec, ReadSpec(a, f, command.Flags())
}

func TestWhatIsTypedDecidesWhichGatesOpen(t *testing.T) {
	for _, c := range []struct{ variables, args, want string }{
		{"", "", "unspecified"},
		{"", "--yes", "safe"},
		{"", "--yes --auto-approve plan", "plan"},
		{"GREENLIGHT_YES=true", "", "safe"},
		{"GREENLIGHT_YES=true", "--auto-approve none", "none"},
		{"GREENLIGHT_AUTO_APPROVE=all", "--yes", "safe"},
		{"GREENLIGHT_AUTO_APPROVE=none GREENLIGHT_YES=true", "", "none"},
	} {
		t.Run(c.variables+" "+c.args, func(t *testing.T) {
			spec, err := parse(t, c.variables, c.args)
			require.NoError(t, err)
			require.Equal(t, c.want, runs.Word(spec.GetAutoApprove(), "AUTO_APPROVE_"))
		})
	}
}

func TestATypedListReplacesAVariables(t *testing.T) {
	spec, err := parse(t, "GREENLIGHT_CHECK=slow GREENLIGHT_ALLOW_HOST=a.test,b.test", "--check lint --check test")
	require.NoError(t, err)
	require.Equal(t, []string{"lint", "test"}, spec.GetChecks())
	require.Equal(t, []string{"a.test", "b.test"}, spec.GetAllowHosts())
}

func TestATemperatureOfZeroDiffersFromNone(t *testing.T) {
	spec, err := parse(t, "", "")
	require.NoError(t, err)
	require.Nil(t, spec.Temperature)
	spec, err = parse(t, "", "--temperature 0")
	require.NoError(t, err)
	require.Equal(t, new(0.0), spec.Temperature)
}

func TestATaskIsPlainText(t *testing.T) {
	f := &Flags{Spec: new(pb.RunSpec)}
	require.NoError(t, f.SetTask("\uFEFF one\r\ntwo\rthree\n"))
	require.Equal(t, "one\ntwo\nthree", f.Spec.GetTask())
	require.ErrorContains(t, f.SetTask("caf\xe9"), "not UTF-8")
	require.ErrorContains(t, f.SetTask(strings.Repeat("x", maxTask+1)), "over the limit of 64 KiB")
}

func TestARangeLeavesOutHEAD(t *testing.T) {
	for given, want := range map[string]string{"a..b": "a..b", "a...b": "a..b", "a": "a..HEAD", "..b": "HEAD..b"} {
		f := &Flags{Spec: new(pb.RunSpec)}
		require.NoError(t, f.readRange([]string{given, "for", "races"}))
		require.Equal(t, want, f.Source.ReviewBase+".."+f.Source.Ref)
		require.Equal(t, "Review "+want+". for races", f.Spec.GetTask())
	}
}
