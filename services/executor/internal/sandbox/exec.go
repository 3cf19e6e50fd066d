package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"google.golang.org/protobuf/proto"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/telemetry"
)

// A Command is something to run.
type Command struct {
	// Shell is a command line. Argv, if set, runs in its place.
	Shell string
	Argv  []string
	// Dir is below the workspace, or absolute.
	Dir string
	// Env is NAME=value, after the sandbox's own.
	Env     []string
	Timeout time.Duration
	// MaxOutput is how many bytes to keep, of the two ends of what it prints.
	MaxOutput uint32
	// Spill saves a longer output in the sandbox.
	Spill bool
	// Printed, if set, gets pieces of the output while the command runs. See guestv1.Printed.
	Printed func(offset uint64, data []byte)
}

// Exec runs a command. A non-zero exit is a result, not an error.
func (b *Box) Exec(ctx context.Context, command Command) (*guestv1.Exit, error) {
	response, err := b.exec(ctx, command, false)
	return response.GetExit(), err
}

// ExecAndScan is Exec and then Scan, in one round trip.
func (b *Box) ExecAndScan(ctx context.Context, command Command) (*guestv1.Exit, []*guestv1.Entry, error) {
	response, err := b.exec(ctx, command, true)
	return response.GetExit(), withinWorkspace(response.GetEntries()), err
}

// KilledWhole is the result of the command during which a sandbox ends with ErrMemory. As an error, it would only be run again.
func KilledWhole() *guestv1.Exit {
	const killed = 137
	const notice = "[The whole sandbox was killed, so this command's output and its changes to files are lost.]"
	return &guestv1.Exit{Code: killed, OutOfMemory: true, Output: []byte(notice)}
}

// exitOverhead is how much larger than its output a guest's report of an exit may be.
const exitOverhead = 4096

func (b *Box) exec(ctx context.Context, command Command, scan bool) (*guestv1.Response, error) {
	call := &guestv1.Exec{
		Command: command.Shell, Argv: command.Argv, Dir: command.Dir, Env: slices.Concat(b.Env, command.Env),
		TimeoutMs: command.Timeout.Milliseconds(), MaxOutput: command.MaxOutput, Spill: command.Spill, Scan: scan,
		Follow: command.Printed != nil,
	}
	if b.proxy.Load() != nil {
		var direct []string
		if b.Services != nil {
			direct = b.Services.Names()
		}
		call.Env = slices.Concat(call.GetEnv(), b.OnlineEnv, ProxyEnv(b.ProxyAddress, direct...))
	}
	patience := max(command.Timeout, command.Timeout+overtime) // the sum can overflow
	ctx, stop := context.WithTimeoutCause(ctx, patience, ErrBroken)
	defer stop()
	ctx, span := telemetry.Start(ctx, telemetry.CommandSpan)
	response, err := b.follow(ctx, &guestv1.Request{Call: &guestv1.Request_Exec{Exec: call}}, nil, command.Printed)
	if errors.Is(err, ErrMemory) && !b.lostCommand.Swap(true) {
		response, err = &guestv1.Response{Exit: KilledWhole()}, nil
	}
	exit := response.GetExit()
	span.SetAttributes(
		attribute.Int("process.exit.code", int(exit.GetCode())),
		attribute.Bool("greenlight.command.timed_out", exit.GetTimedOut()),
	)
	span.Finish(err)
	if err == nil && (exit == nil || proto.Size(exit) > int(command.MaxOutput)+exitOverhead) {
		return nil, fmt.Errorf("%w: its guest gave a bad answer", ErrBroken)
	}
	return response, err
}

// Variables lists a map as NAME=value, sorted.
func Variables(values map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}
