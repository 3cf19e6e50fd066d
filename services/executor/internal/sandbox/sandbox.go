// Package sandbox is the contract between the executor and its back ends, and the client
// of the guest that runs in each sandbox. Nothing that a guest answers is trusted.
package sandbox

import (
	"archive/tar"
	"context"
	"fmt"
	"net/http"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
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
	// Run labels the sandbox for operators. What is kept for one Tenant is never given to another.
	Run, Tenant string
	// Source is the scope in which the run's code is stored. What is kept goes when that does, or soon if this is empty.
	Source string
	// Environment gives the image, the place of the workspace and the services.
	Environment *pb.Environment
	// Build is needed if the image comes from a Dockerfile.
	Build Build
	// Prepare fills the workspace and installs what it needs. A back end may keep
	// the outcome, and reuse it for the same image and Key.
	Prepare func(context.Context, *Box) error
	Key     string
	// From is the key of an outcome that Prepare may start from. If there is none,
	// or Prepare fails there, it starts from the image, and the outcome is kept under Seeds too.
	From, Seeds string
	// Progress is told of slow work. A transient text is replaced by the next.
	Progress func(text string, transient bool)
}

// A Build is what a Dockerfile is built with.
type Build struct {
	// Key differs whenever the files do.
	Key string
	// Dockerfile is its path among the files, and Text is its content.
	Dockerfile, Text string
	// Files writes those of the build context's files that keep accepts.
	Files func(w *tar.Writer, keep func(path string) bool) error
	// Ignore is the content of .dockerignore.
	Ignore string
	Proxy  http.Handler
}

// An UnusableError means that no sandbox can be had until a person changes something.
// With neither flag set, the fault is in the environment that was asked for.
type UnusableError struct {
	Reason string
	// Transient is set for an engine that has answered before, or is known to be there, and so may be restarting.
	Transient bool
	// BackendFault is set if the back end could make no sandbox, whatever the image or the setup.
	BackendFault bool
}

func (e *UnusableError) Error() string { return e.Reason }

// Unusable makes an UnusableError that blames the environment.
func Unusable(format string, args ...any) error {
	return &UnusableError{Reason: fmt.Sprintf(format, args...)}
}

// BackendUnusable makes an UnusableError that blames the back end, or the operator's settings for it.
func BackendUnusable(format string, args ...any) error {
	return &UnusableError{Reason: fmt.Sprintf(format, args...), BackendFault: true}
}
