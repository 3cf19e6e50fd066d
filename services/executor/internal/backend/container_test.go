package backend_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

func TestRootWithNoCapabilitiesKeepsItsFilesAsAnOrdinaryUserDoes(t *testing.T) {
	box := open(t, engine(t), testbed.FullImage, "true")
	run(t, box, "mkdir -p from/dir && echo hi > from/dir/file && ln -s file from/dir/link && "+
		"tar -C from --owner=1000 --group=1000 -cf a.tar dir")
	for _, unpack := range []string{
		"tar xf a.tar",
		`python3 -c 'import tarfile; tarfile.open("a.tar", errorlevel=2).extractall()'`,
		"install -D -o 1000 -g 1000 from/dir/file dir/file && chown -R 1000 dir && chgrp -h 1000 dir",
	} {
		assert.Equal(t, "0:0", run(t, box, unpack+" && echo more >> dir/file && stat -c %u:%g dir/file && rm -r dir"), unpack)
	}
	assert.NotZero(t, try(t, box, "touch locked && chmod 0 locked && cat locked").GetCode(), "permissions still count")
	assert.NotZero(t, try(t, box, `python3 -c 'import os; os.chown("missing", 0, -1)'`).GetCode(), "what root may do is really done")
}

func TestSetupCanGiveFilesAway(t *testing.T) {
	box := open(t, engine(t), testbed.BareImage, "touch given && chown 1000 given")
	require.Equal(t, "1000", run(t, box, "stat -c %u given"))
}

func TestAScanReportsAFolderThatItCannotRead(t *testing.T) {
	box := open(t, engine(t), testbed.BareImage, "mkdir closed listed")
	_, err := box.Scan(t.Context(), []string{"."}, true)
	require.NoError(t, err)
	_, err = box.Scan(t.Context(), []string{"closed", "listed"}, true)
	require.NoError(t, err)
	scanAfter := func(command string) map[string]guestv1.Kind {
		_, entries, err := box.ExecAndScan(t.Context(), sandbox.Command{Shell: command, Timeout: time.Minute})
		require.NoError(t, err)
		kinds := map[string]guestv1.Kind{}
		for _, entry := range entries {
			kinds[string(entry.GetPath())] = entry.GetKind()
		}
		return kinds
	}
	assert.Equal(t, map[string]guestv1.Kind{"closed": guestv1.Kind_KIND_UNREADABLE, "listed": guestv1.Kind_KIND_UNREADABLE},
		scanAfter("touch closed/a listed/b && chmod 0 closed && chmod 400 listed"))
	assert.Equal(t, map[string]guestv1.Kind{"closed/a": guestv1.Kind_KIND_REGULAR, "listed/b": guestv1.Kind_KIND_REGULAR},
		scanAfter("chmod 700 closed listed"))
}

func TestASandboxThatEndsWhileItsServiceStartsLeavesNothing(t *testing.T) {
	e := engine(t)
	service := &pb.Service{Name: "web", Image: testbed.BareImage, Command: []string{"httpd", "-f", "-p", "8080"}, Port: 8080}
	var box *sandbox.Box
	var ending sync.WaitGroup
	full := errors.New("the disk is full")
	box, err := e.Open(t.Context(), sandbox.Spec{
		Run: "test", Key: testbed.Build(), Environment: &pb.Environment{Image: testbed.BareImage, Services: []*pb.Service{service}},
		Prepare: func(context.Context, *sandbox.Box) error { return nil },
		Progress: func(text string, _ bool) {
			if text == "starting web" {
				box.Services.Stop() // the first step of a sandbox's end, while its container still runs
			}
		},
	})
	require.NoError(t, err)
	require.ErrorIs(t, box.Services.Restart(t.Context()), sandbox.ErrBroken)
	ending.Go(func() { box.End(full) })
	require.Error(t, box.Services.Restart(t.Context()))
	ending.Wait()
	require.ErrorIs(t, box.Err(), full)
	require.Empty(t, containers(t, e))
}
