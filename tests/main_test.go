// Package tests uses Greenlight from outside, as its users do: the built program, in real processes.
package tests

import (
	"testing"

	"github.com/greenlight/greenlight/internal/testbed"
)

// program is the greenlight under test.
var program string

func TestMain(m *testing.M) {
	testbed.WithProgram(func(built string) {
		program = built
		m.Run()
	})
}
