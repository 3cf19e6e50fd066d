// Package tests uses Greenlight from outside, as its users do: the built program, in real processes.
package tests

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
)

// program is the greenlight under test.
var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "greenlight-tests-")
	if err != nil {
		log.Fatal(err)
	}
	program = filepath.Join(dir, "greenlight")
	build := exec.Command("go", "build", "-o", program) //nolint:noctx // no test has started
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build.Args = append(build.Args, "-race")
	}
	build.Args, build.Stderr = append(build.Args, "../cmd/greenlight"), os.Stderr
	if err := build.Run(); err != nil {
		log.Fatal(err)
	}
	m.Run()
	_ = os.RemoveAll(dir)
}
