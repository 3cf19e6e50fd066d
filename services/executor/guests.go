package executor

import "github.com/greenlight/greenlight/services/executor/internal/guestbin"

// CheckGuests says how to install Greenlight, if this build lacks the program that runs in a sandbox.
func CheckGuests() error { return guestbin.Check() }
