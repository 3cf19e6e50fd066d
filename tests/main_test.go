// Package tests uses Greenlight from outside, as its users do: the built program, in real processes.
package tests

import (
	"flag"
	"runtime"
	"strconv"
	"testing"

	"github.com/greenlight/greenlight/internal/testbed"
)

var raceAll = flag.Bool("race-all", false, "with -race, give every greenlight process the race detector")

var (
	// program is the greenlight under test.
	program string
	// raceProgram is the same with the race detector, if the tests have it.
	raceProgram func() string
)

func TestMain(m *testing.M) {
	// A test mostly waits for other processes, so one for each core would leave the cores idle. A -parallel flag overrules this.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	flag.Parse()
	testbed.WithPrograms(func(programs testbed.Programs) {
		raceProgram = programs.Race
		if *raceAll {
			program = programs.Race()
		} else {
			program = programs.Release()
		}
		m.Run()
	})
}
