package testbed

import (
	"os"
	"strings"
	"testing"
)

// OnPodman reports whether that is the engine under test.
func OnPodman(tb testing.TB) bool {
	tb.Helper()
	NeedDocker(tb)
	return strings.Contains(Docker(tb, "version", "--format", "{{range .Server.Components}}{{.Name}} {{end}}"), "Podman")
}

// Unlimited reports whether the tests were told that the engine cannot limit containers.
func Unlimited() bool { return os.Getenv("GREENLIGHT_ALLOW_UNLIMITED") != "" }
