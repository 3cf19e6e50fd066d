// Package sandbox is the executor's hold on a place where commands run, and
// the local back end. Nothing that a guest answers is trusted.
package sandbox

import (
	"context"
	"fmt"
)

// A Backend makes sandboxes.
type Backend interface {
	// Open returns a fresh sandbox that is as Spec.Prepare left it.
	Open(context.Context, Spec) (*Box, error)
	// Sweep removes what killed executors left behind.
	Sweep(context.Context) error
}

// A Spec describes a sandbox.
type Spec struct {
	// Run labels the sandbox for operators.
	Run   string
	Image string
	// Prepare fills an empty workspace and installs what it needs. A back end
	// may keep the outcome, and reuse it for the same Image and Key.
	Prepare func(context.Context, *Box) error
	Key     string
	// Progress hears of slow work. A transient text is replaced by the next.
	Progress func(text string, transient bool)
}

// An UnusableError means that no sandbox can be had until a person changes something.
type UnusableError struct {
	Reason string
	// Passing is set for an engine that does not answer, since it may be restarting.
	Passing bool
}

func (e *UnusableError) Error() string { return e.Reason }

// Unusable makes an UnusableError.
func Unusable(format string, args ...any) error {
	return &UnusableError{Reason: fmt.Sprintf(format, args...)}
}
