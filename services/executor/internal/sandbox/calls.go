package sandbox

import (
	"archive/tar"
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
	"github.com/greenlight/greenlight/internal/tree"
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
	return response.GetExit(), local(response.GetEntries()), err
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
	ctx, stop := context.WithTimeoutCause(ctx, max(command.Timeout, command.Timeout+overtime), ErrBroken)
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

// Read gets a file. One over tree.MaxFileSize comes with its size and no content.
func (b *Box) Read(ctx context.Context, path string, follow bool) (*guestv1.File, error) {
	call := &guestv1.Read{Path: []byte(path), MaxSize: tree.MaxFileSize, Follow: follow}
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Read{Read: call}}, nil)
	return response.GetFile(), err
}

// Unpack removes paths, then writes the files that fill puts in an archive.
func (b *Box) Unpack(ctx context.Context, remove []string, fill func(*tar.Writer) error) error {
	call := &guestv1.Unpack{Remove: asBytes(remove)}
	_, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Unpack{Unpack: call}}, fill)
	return err
}

// Scan reports what changed in the watched folders, or starts watching more. See guestv1.Scan.
func (b *Box) Scan(ctx context.Context, add []string, quiet bool) ([]*guestv1.Entry, error) {
	if b.lostCommand.Load() { // its result has said that its changes are lost
		return nil, nil
	}
	call := &guestv1.Scan{Add: asBytes(add), Quiet: quiet}
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Scan{Scan: call}}, nil)
	return local(response.GetEntries()), err
}

func local(entries []*guestv1.Entry) []*guestv1.Entry {
	return slices.DeleteFunc(entries, func(entry *guestv1.Entry) bool {
		name := string(entry.GetPath())
		rootUnreadable := name == "." && entry.GetKind() == guestv1.Kind_KIND_UNREADABLE
		return !tree.IsLocal(name) && !rootUnreadable
	})
}

// Settle fixes the environment of later commands. See guestv1.Settle.
func (b *Box) Settle(ctx context.Context) error {
	_, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Settle{Settle: &guestv1.Settle{}}}, nil)
	return err
}

// Remember keeps a message in the sandbox, and in those made from its image.
func (b *Box) Remember(ctx context.Context, m proto.Message) error {
	content, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	_, err = b.memo(ctx, m, content)
	return err
}

// Recall reads the message of m's type that was remembered, if any was.
func (b *Box) Recall(ctx context.Context, m proto.Message) error {
	response, err := b.memo(ctx, m, nil)
	if err != nil {
		return err
	}
	return decode(response.GetFile().GetContent(), m)
}

func (b *Box) memo(ctx context.Context, m proto.Message, content []byte) (*guestv1.Response, error) {
	call := &guestv1.Memo{Name: string(proto.MessageName(m).Name()), Content: content}
	return b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Memo{Memo: call}}, nil)
}

// BeginTrace begins to note what is read in the watched folders. See guestv1.Trace.
func (b *Box) BeginTrace(ctx context.Context) error {
	_, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Trace{Trace: &guestv1.Trace{Begin: true}}}, nil)
	return err
}

// EndTrace reports what was read since BeginTrace.
func (b *Box) EndTrace(ctx context.Context) ([]*guestv1.Entry, error) {
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Trace{Trace: &guestv1.Trace{}}}, nil)
	return response.GetEntries(), err
}

// Find names a newly written file that holds one of the texts, or gives "".
func (b *Box) Find(ctx context.Context, texts []string) (string, error) {
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Find{Find: &guestv1.Find{Texts: texts}}}, nil)
	if len(response.GetEntries()) == 0 {
		return "", err
	}
	return string(response.GetEntries()[0].GetPath()), nil
}

// BeginReports begins to gather test reports, of at most maxSize bytes. It puts some files in an empty folder, and returns that.
// See guestv1.Collect.
func (b *Box) BeginReports(ctx context.Context, files map[string][]byte, maxSize int64) (dir string, err error) {
	call := &guestv1.Collect{Files: files, MaxSize: maxSize}
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Collect{Collect: call}}, nil)
	return string(response.GetFile().GetContent()), err
}

// EndReports gives the reports since BeginReports. If they are too large, it gives only their size.
func (b *Box) EndReports(ctx context.Context) (*guestv1.File, error) {
	response, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Collect{Collect: &guestv1.Collect{}}}, nil)
	return response.GetFile(), err
}

// Listens reports whether a port of the sandbox's loopback accepts connections.
func (b *Box) Listens(ctx context.Context, port uint32) bool {
	_, err := b.call(ctx, &guestv1.Request{Call: &guestv1.Request_Dial{Dial: &guestv1.Dial{Port: port}}}, nil)
	return err == nil
}

func asBytes(paths []string) [][]byte {
	all := make([][]byte, len(paths))
	for i, path := range paths {
		all[i] = []byte(path)
	}
	return all
}
