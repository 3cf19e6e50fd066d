package tests

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// fifo makes a pipe, on which a command waits until release is called.
func (w *world) fifo() (name string, release func()) {
	name = filepath.Join(w.TempDir(), "fifo")
	require.NoError(w, syscall.Mkfifo(name, 0o600))
	return name, func() { require.NoError(w, os.WriteFile(name, nil, 0o600)) }
}

func TestTheTerminalShowsTextAndOutputAsTheyCome(t *testing.T) {
	w := newWorld(t, greeting, script{})
	pipe, release := w.fifo()
	seen := make(chan struct{})
	saying := command("printf 'half%s\\n' way; cat " + pipe)
	saying.Content = "I will look first."
	saying.Midway = func() bool {
		select {
		case <-seen:
		case <-t.Context().Done():
		}
		return true
	}
	w.model.Add(doing([]string{"greeting"}, saying, write("greeting", "hello\n")))
	p, _ := w.atTerminal("run", "Greet", "--yes")
	p.await("I will look first")
	close(seen)
	p.await("halfway")
	release()
	p.wait().exits(0)
}

func TestOutputGoesToThoseWhoAskAndIsNotStored(t *testing.T) {
	w := newWorld(t, greeting, script{})
	pipe, release := w.fifo()
	saying := command("printf 'half%s\\n' way; cat " + pipe + "; seq 3000000")
	saying.Content = "I will look first."
	w.model.Add(doing([]string{"greeting"}, saying, write("greeting", "hello\n")))
	address := w.useServer()
	id := w.json(3, "run", "Greet", "--auto-approve", "none").GetId()
	watch := func(output bool) pb.RunService_WatchRunClient {
		api, ctx := w.dial(address)
		stream, err := api.WatchRun(ctx, &pb.WatchRunRequest{RunId: id, Output: output})
		require.NoError(t, err)
		_, err = stream.Recv()
		require.NoError(t, err)
		return stream
	}
	live, plain := watch(true), watch(false)
	watch(true) // this one never reads
	approval := w.start("approve", id)

	said := map[pb.OutputSource]string{}
	var cursor uint64
	for said[pb.OutputSource_OUTPUT_SOURCE_COMMAND] != "halfway\n" {
		event, err := live.Recv()
		require.NoError(t, err)
		if output := event.GetOutput(); output != nil {
			said[output.GetSource()] += output.GetText()
			require.True(t, cursor == 0 || cursor == event.GetCursor())
		}
		cursor = event.GetCursor()
	}
	require.Equal(t, "I will look first.", said[pb.OutputSource_OUTPUT_SOURCE_MODEL])
	release()
	approval.wait().exits(3)
	w.cli("approve", id).exits(0)

	for _, stream := range []pb.RunService_WatchRunClient{plain, watch(true)} {
		for event, err := stream.Recv(); err == nil; event, err = stream.Recv() {
			require.Nil(t, event.GetOutput())
		}
	}
}
