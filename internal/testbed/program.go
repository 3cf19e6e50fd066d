package testbed

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/greenlight/greenlight"

// Programs are two builds of greenlight. Each is made when it is first asked for, and is given by its path.
type Programs struct {
	// Release is built as a release is.
	Release func() string
	// Race has the race detector if the test has it, and is Release otherwise. It takes several times the CPU.
	Race func() string
}

// WithPrograms provides greenlight for as long as use runs.
func WithPrograms(use func(Programs)) {
	dir, err := os.MkdirTemp("", "greenlight-tests-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	onDemand := func(folder string, race bool) func() string {
		return sync.OnceValue(func() string {
			program, err := compile(filepath.Join(dir, folder), "cmd/greenlight", race)
			if err != nil {
				log.Fatal(err)
			}
			return program
		})
	}
	release := onDemand("release", false)
	programs := Programs{Release: release, Race: release}
	if hasRaceDetector() {
		programs.Race = onDemand("race", true)
	}
	use(programs)
}

// Compile builds another of the repository's programs, such as "examples/demo", and returns its path.
func Compile(tb testing.TB, folder string) string {
	tb.Helper()
	program, err := compile(tb.TempDir(), folder, false)
	require.NoError(tb, err)
	return program
}

// compile has the settings of `make build` or of `go test -race`, so that it finds their packages in the build cache.
func compile(dir, folder string, race bool) (string, error) {
	program := filepath.Join(dir, path.Base(folder))
	build := exec.Command("go", "build", "-o", program, "-ldflags=-s -w") //nolint:noctx // it may serve many tests
	if race {
		build.Args = append(build.Args, "-race")
	} else {
		build.Args = append(build.Args, "-trimpath")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	build.Args = append(build.Args, path.Join(module, folder))
	out, err := build.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", folder, err, out)
	}
	return program, nil
}

func hasRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
