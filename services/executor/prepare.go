package executor

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/proxy"
	"github.com/greenlight/greenlight/services/executor/sandbox"
)

// minSetupTime keeps a short --command-timeout from cutting off an install.
const minSetupTime = 30 * time.Minute

// baseTime dates the files of the base. It is long past, so that to make and to
// every cache a changed file is newer than whatever setup built from the old one.
var baseTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// open gives a sandbox that holds the prepared base with changes on top.
func (e Executor) open(ctx context.Context, work *queue.Work, base *tree.Archive, changes []*pb.Change) (box *sandbox.Box, release func(), err error) {
	run := work.Run()
	environment := run.GetSpec().GetEnvironment()
	backend, allowed := e.Backends[environment.GetSandbox()]
	if !allowed {
		return nil, nil, queue.Stop(pb.Cause_CAUSE_SETUP, "the run needs %s, and its executor was started with another --sandbox", environment.GetSandbox())
	}
	box, err = backend.Open(ctx, sandbox.Spec{
		Run: run.GetId(), Image: environment.GetImage(),
		Key:      run.GetSource().GetArchive().GetSha256() + "\x00" + environment.GetSetup(),
		Prepare:  func(ctx context.Context, box *sandbox.Box) error { return e.prepare(ctx, work, box, base) },
		Progress: func(text string, transient bool) { work.Journal.Note(ctx, text, transient) },
	})
	// An engine that served this run before is given time to come back.
	if unusable, ok := errors.AsType[*sandbox.UnusableError](err); ok && (!unusable.Passing || run.GetBaseline() == nil) {
		return nil, nil, queue.Stop(pb.Cause_CAUSE_SETUP, "%v", unusable)
	}
	if err != nil {
		return nil, nil, err
	}
	if err := write(ctx, box, changes); err != nil {
		box.Close()
		return nil, nil, err
	}
	disconnect := e.connect(ctx, work, box, run.GetSpec().GetAllowHosts())
	return box, func() {
		box.Close()
		disconnect()
	}, nil
}

// connect lets a sandbox reach some hosts, and journals each that it asks for.
func (e Executor) connect(ctx context.Context, work *queue.Work, box *sandbox.Box, hosts []string) (disconnect func()) {
	if len(hosts) == 0 {
		return func() {}
	}
	way := &proxy.Proxy{Hosts: hosts, Networks: e.Networks, Report: func(host string, refusal error) {
		if refusal != nil {
			work.Journal.Note(ctx, "network: "+refusal.Error(), false)
		} else {
			work.Journal.Note(ctx, "connecting to "+host, true)
		}
	}}
	box.SetProxy(way)
	return func() {
		box.SetProxy(nil)
		way.Close()
	}
}

// prepare unpacks the base and runs setup, then puts back the tracked files that setup rewrote.
func (e Executor) prepare(ctx context.Context, work *queue.Work, box *sandbox.Box, base *tree.Archive) error {
	err := box.Unpack(ctx, nil, func(w *tar.Writer) error { return addBase(w, base.Entries(), baseTime) })
	if err == nil {
		err = box.Settle(ctx)
	}
	setup := work.Run().GetSpec().GetEnvironment().GetSetup()
	if err == nil && setup != "" {
		err = e.setUp(ctx, work, box, base, setup)
	}
	if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
		return queue.Stop(pb.Cause_CAUSE_SETUP, "the sandbox cannot be prepared (does the image have a shell?): %v", refusal)
	}
	return err
}

func (e Executor) setUp(ctx context.Context, work *queue.Work, box *sandbox.Box, base *tree.Archive, setup string) error {
	space := newWorkspace(tree.NewView(base, nil), nil)
	if err := space.watch(ctx, box); err != nil {
		return err
	}
	work.Journal.Note(ctx, "setting up: "+setup, false)
	disconnect := e.connect(ctx, work, box, []string{"*"})
	exit, err := box.Exec(ctx, setup, max(minSetupTime, work.Run().GetSpec().GetLimits().GetCommandTimeout().AsDuration()), 16<<10)
	if disconnect(); err != nil {
		return err
	}
	if result := (&pb.CheckResult{ExitCode: exit.GetCode(), TimedOut: exit.GetTimedOut(), OutOfMemory: exit.GetOutOfMemory()}); !runs.Passed(result) {
		lines := strings.Split(strings.TrimSpace(agent.Printable(string(exit.GetOutput()))), "\n")
		return queue.Stop(pb.Cause_CAUSE_SETUP, "%s", strings.TrimSpace(fmt.Sprintf("setup `%s` %s; correct --setup, or use an --image that has what it needs\n%s",
			setup, runs.Ending(result), strings.Join(lines[max(0, len(lines)-20):], "\n"))))
	}
	found, err := space.sync(ctx, box)
	if err != nil {
		return err
	}
	if len(found.putBack) > 0 {
		work.Journal.Note(ctx, "restored what setup changed: "+some(found.putBack), false)
	}
	return box.Settle(ctx)
}

// addBase streams files of the archive, which may be of any size.
func addBase(w *tar.Writer, files []*zip.File, modified time.Time) error {
	for _, file := range files {
		content, err := file.Open()
		if err != nil {
			return err
		}
		header := &tar.Header{Name: file.Name, Mode: int64(file.Mode().Perm() & 0o755), Size: int64(file.UncompressedSize64), ModTime: modified}
		switch {
		case file.Mode().IsDir():
			header.Typeflag = tar.TypeDir
		case file.Mode()&fs.ModeSymlink != 0:
			target, _ := io.ReadAll(io.LimitReader(content, 4096))
			header.Typeflag, header.Linkname, header.Size = tar.TypeSymlink, string(target), 0
		}
		if err = w.WriteHeader(header); err == nil {
			_, err = io.CopyN(w, content, header.Size)
		}
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}

// write makes files in the sandbox as changes describe them.
func write(ctx context.Context, box *sandbox.Box, changes []*pb.Change) error {
	var remove []string
	for _, change := range changes {
		if tree.Deleted(change) {
			remove = append(remove, change.GetPath())
		}
	}
	return box.Unpack(ctx, remove, func(w *tar.Writer) error {
		for _, change := range changes {
			content := change.GetContent()
			header := &tar.Header{Name: change.GetPath(), Mode: int64(tree.Perm(change.GetMode())), Size: int64(len(content))}
			if tree.Deleted(change) {
				continue
			}
			if change.GetMode() == pb.FileMode_FILE_MODE_LINK {
				header.Typeflag, header.Linkname, header.Size, content = tar.TypeSymlink, string(content), 0, nil
			}
			if err := w.WriteHeader(header); err != nil {
				return err
			}
			if _, err := w.Write(content); err != nil {
				return err
			}
		}
		return nil
	})
}

// some names the first few of a list.
func some(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
