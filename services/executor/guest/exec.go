package guest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/live"
)

// drainTime is how long output may trail a command whose background processes keep its pipe open.
const drainTime = 200 * time.Millisecond

// signalExitBase is what a shell adds to a signal's number, for the exit code of a program that it killed.
const signalExitBase = 128

// exec runs a command. If printed is set, it gets the output as it comes.
func (g *guest) exec(ctx context.Context, call *guestv1.Exec, printed io.Writer) (_ *guestv1.Exit, err error) {
	argv := []string{shell(), "-c", call.GetCommand()}
	if len(call.GetArgv()) > 0 {
		argv = call.GetArgv()
	}
	if !strings.Contains(argv[0], "/") {
		argv[0], err = exec.LookPath(argv[0])
		if err != nil {
			return nil, err
		}
	}
	ctx, stop := context.WithTimeout(ctx, time.Duration(call.GetTimeoutMs())*time.Millisecond)
	defer stop()
	output := &headAndTail{half: int(call.GetMaxOutput()) / 2, copyTo: printed}
	if call.GetSpill() { // the same command names the same file, so that a loop still looks like one
		output.spillTo = filepath.Join(g.state, fmt.Sprintf("output-%.1x.txt", sha256.Sum256([]byte(call.GetCommand()))))
	}
	return g.run(ctx, argv, extend(g.env.current(), call.GetEnv()), call.GetDir(), output)
}

// execFollowed is exec that first sends the output in pieces, if the call asks for that.
func (g *guest) execFollowed(ctx context.Context, call *guestv1.Exec, stream io.Writer) (*guestv1.Exit, error) {
	if !call.GetFollow() {
		return g.exec(ctx, call, nil)
	}
	printed := live.NewBuffer(func(offset uint64, data []byte) {
		respond(stream, &guestv1.Response{Printed: &guestv1.Printed{Offset: offset, Data: data}})
	})
	defer printed.Close()
	return g.exec(ctx, call, printed)
}

// run waits for a program, and kills all that it started if ctx ends first.
func (g *guest) run(ctx context.Context, argv, env []string, dir string, output *headAndTail) (*guestv1.Exit, error) {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(g.root.Name(), dir)
	}
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer nothing.Close()
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	drained := make(chan struct{})
	go output.drain(reader, drained)
	killsBefore := memoryKills()
	pid, ended, err := g.children.start(argv, &syscall.ProcAttr{
		Dir: dir, Env: env, Files: []uintptr{nothing.Fd(), writer.Fd(), writer.Fd()},
		Sys: &syscall.SysProcAttr{Setsid: true},
	})
	err = errors.Join(err, writer.Close())
	if err != nil {
		return nil, fmt.Errorf("start %s in %s: %w", argv[0], dir, err)
	}
	exit := new(guestv1.Exit)
	var status syscall.WaitStatus
	select {
	case status = <-ended:
	case <-ctx.Done():
		exit.TimedOut = true
		killSince(pid)
		status = <-ended
	}
	_ = reader.SetReadDeadline(time.Now().Add(drainTime))
	<-drained
	exit.Code = int32(status.ExitStatus())
	if status.Signaled() {
		exit.Code = signalExitBase + int32(status.Signal())
	}
	exit.Output = output.bytes()
	exit.OutOfMemory = exit.GetCode() != 0 && memoryKills() != killsBefore
	exit.Lookups = g.lookups.take()
	return exit, nil
}
