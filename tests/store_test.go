package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestABackupOfRunsInEveryStateIsRestoredAndTheyGoOn(t *testing.T) {
	s, arrived := halfway()
	s.Planner = slices.Repeat(s.Planner, 3)
	w := newWorld(t, greeting, s)
	server, _ := w.startServer()
	secret, waiting, rejected := w.token("ci", "approver"), w.json(3, "run", "Greet").GetId(), w.json(3, "run", "Greet").GetId()
	before := w.json(4, "reject", rejected)
	working := strings.TrimSpace(w.cli("run", "Greet", "--yes", "--detach").exits(0).stdout)
	testbed.Receive(t, arrived)
	backup := filepath.Join(t.TempDir(), "backup")
	w.cli("backup", backup, "--data-dir", t.TempDir()).exits(2).says("nothing is stored in")
	w.cli("backup", backup).exits(0).says("Saved 3 runs")
	w.cli("backup", backup).exits(2).says("never overwritten")
	require.NoError(t, server.Process.Kill())
	server.wait()
	w.cli("restore", backup).exits(2).says("the store has been used")

	whole, err := os.ReadFile(backup)
	require.NoError(t, err)
	w.set("GREENLIGHT_DATA_DIR=" + t.TempDir())
	for _, damaged := range []string{
		"", "text", string(whole[:len(whole)-4]), string(whole[:len(whole)/2]) + "?" + string(whole[len(whole)/2:]),
	} {
		w.cli("restore", w.file(damaged)).exits(2).says("no whole Greenlight backup")
	}
	w.cli("restore", backup).exits(0).says("Restored 3 runs")
	w.useServer()
	w.set("GREENLIGHT_TOKEN=" + secret)
	after := w.json(0, "show", rejected)
	require.True(t, after.GetRemoveTime().AsTime().After(before.GetRemoveTime().AsTime()), "its retention starts anew")
	after.RemoveTime = before.GetRemoveTime()
	require.True(t, proto.Equal(before, after))
	require.Equal(t, "bye\nhello\n", w.repo.Show(w.json(0, "watch", working).GetBranch(), "greeting"))
	require.Len(t, w.model.Requests("executor"), 3, "only the call in flight is repeated")
	w.model.Add(greet())
	w.json(3, "approve", waiting)
	w.json(0, "approve", waiting)
}

func TestTwoHostsNeverShareAFolder(t *testing.T) {
	w := newWorld(t, nil, script{})
	w.serve()
	w.cli("serve", "--listen", "127.0.0.1:0").exits(2).says("another greenlight holds the data folder")
}

func TestAFullDiskStopsTheHostAndLosesNothing(t *testing.T) {
	w, dir := newWorld(t, greeting, greet()), t.TempDir()
	if !testbed.Mount(t, dir, "32m") {
		t.Skip("needs the right to mount a file system")
	}
	w.set("GREENLIGHT_DATA_DIR=" + dir)
	server, address := w.startServer()
	id := w.json(3, "run", "Greet").GetId()
	api, ctx := w.dial(address)
	free, request := testbed.Fill(t, dir), question()
	request.Spec.Task = strings.Repeat("Why? ", 10_000)
	_, err := api.CreateRun(ctx, request)
	require.Error(t, err)
	server.wait().exits(1).says("is full; free some space")

	free()
	w.json(3, "approve", id)
	require.Equal(t, "hello\n", w.repo.Show(w.json(0, "approve", id).GetBranch(), "greeting"))
}

func TestAStoreOfANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	w, url := newWorld(t, nil, script{}), startNATS(t)
	conn, err := nats.Connect(url)
	require.NoError(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name:     "GREENLIGHT_RUNS",
		Metadata: map[string]string{"greenlight.format": fmt.Sprint(bus.Format + 1)},
	})
	require.NoError(t, err)
	for _, service := range []string{"gateway", "planner"} {
		w.cli("serve", service, "--nats", url).exits(2).says("written by a newer Greenlight; upgrade this one")
	}
	account, err := js.AccountInfo(t.Context())
	require.NoError(t, err)
	require.Equal(t, 1, account.Streams)
}
