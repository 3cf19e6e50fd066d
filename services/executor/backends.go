package executor

import (
	"github.com/greenlight/greenlight/services/executor/internal/backend/docker"
	"github.com/greenlight/greenlight/services/executor/internal/backend/kubernetes"
	"github.com/greenlight/greenlight/services/executor/internal/backend/local"
	"github.com/greenlight/greenlight/services/executor/internal/guestbin"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// What a command needs to configure any back end.
type (
	// A Backend makes sandboxes.
	Backend = sandbox.Backend
	// Provisions are what the operator gives every sandbox.
	Provisions = sandbox.Provisions
	// An UnusableError means that no sandbox can be had until a person changes something.
	UnusableError = sandbox.UnusableError
)

// The back ends, and their settings.
type (
	// Docker runs sandboxes as containers.
	Docker = docker.Engine
	// Limits bound each container.
	Limits = docker.Limits
	// Retention ties prepared images to the runs that use them.
	Retention = docker.Retention
	// Cleared counts the prepared images that Docker.Clear has dealt with.
	Cleared = docker.Cleared
	// Kubernetes runs sandboxes as pods.
	Kubernetes = kubernetes.Cluster
	// Pods are its settings.
	Pods = kubernetes.Settings
	// Local runs sandboxes as child processes, with no isolation.
	Local = local.Backend
)

// RemoveLocalCache deletes a Local's cache, which may hold read-only folders.
func RemoveLocalCache(dir string) { local.RemoveAll(dir) }

// CheckGuests says how to install Greenlight, if this build lacks the program that runs in a sandbox.
func CheckGuests() error { return guestbin.Check() }
