package workspace

import (
	"bytes"
	"encoding/binary"
	"net"
	"slices"
	"testing"

	"github.com/hashicorp/yamux"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/guest"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// lyingGuest gives these bytes, whatever it is asked, and then dies.
func lyingGuest(t *testing.T, answers ...[]byte) *sandbox.Box {
	near, far := net.Pipe()
	session, err := yamux.Server(far, guest.SessionConfig())
	require.NoError(t, err)
	go func() {
		defer session.Close()
		for _, answer := range append([][]byte{{0}}, answers...) {
			stream, err := session.Accept()
			if err != nil {
				return
			}
			_, _ = stream.Write(answer)
			_ = stream.Close()
		}
		_, _ = session.Accept()
	}()
	box, err := sandbox.Connect(t.Context(), near, func() {})
	require.NoError(t, err)
	t.Cleanup(box.Close)
	return box
}

func framed(response *guestv1.Response) []byte {
	var out bytes.Buffer
	_, _ = protodelim.MarshalTo(&out, response)
	return out.Bytes()
}

func FuzzNoAnswerOfAGuestGetsAChangePastThePlan(f *testing.F) {
	base, scope := testbed.View(f, testbed.Files{"src/a": "a", "src/link": "-> ..", "secret": "s"}).Base, tree.Scope{"src"}
	exit := framed(&guestv1.Response{Exit: &guestv1.Exit{Output: []byte("out")}})
	kinds := []guestv1.Kind{guestv1.Kind_KIND_REGULAR, guestv1.Kind_KIND_LINK, guestv1.Kind_KIND_FOLDER, guestv1.Kind_KIND_ABSENT}
	for _, name := range []string{"src/a", "src/new", "secret", "src/../secret", "src/link/x", "src/.git/config", "/etc/passwd", "src/\x1b"} {
		for _, kind := range kinds {
			f.Add(exit, framed(&guestv1.Response{Exit: &guestv1.Exit{}, Entries: []*guestv1.Entry{{Path: []byte(name), Kind: kind}}}),
				framed(&guestv1.Response{File: &guestv1.File{Kind: kind, Content: []byte("x")}}), []byte{0})
		}
	}
	f.Fuzz(func(t *testing.T, exit, scan, third, fourth []byte) {
		box, space := lyingGuest(t, exit, scan, third, fourth, third, fourth), New(tree.NewView(base, nil), scope)
		ended, _ := box.Exec(t.Context(), sandbox.Command{MaxOutput: 10})
		require.LessOrEqual(t, proto.Size(ended), 10+4096)
		_, scanned, _ := box.ExecAndScan(t.Context(), sandbox.Command{})
		found, err := space.Sync(t.Context(), box, scanned)
		require.NoError(t, space.view.Check(scope))
		if err == nil {
			_, err = proto.Marshal(found.Result(""))
			require.NoError(t, err, "what it found can be journalled")
		}
	})
}

func TestAGuestCannotMakeTheExecutorHoldMoreThanItsLimits(t *testing.T) {
	empty := bytes.Repeat([]byte{4<<3 | 2, 0}, 4*sandbox.MaxEntries)
	for refusal, answer := range map[string][]byte{
		"too large":      binary.AppendUvarint(nil, 1<<40),
		"too many parts": append(binary.AppendUvarint(nil, uint64(len(empty))), empty...),
	} {
		_, err := lyingGuest(t, answer).Scan(t.Context(), nil, false)
		require.ErrorContains(t, err, refusal)
	}
	entries := []*guestv1.Entry{{Path: []byte("src"), Kind: guestv1.Kind_KIND_FOLDER}}
	folder := framed(&guestv1.Response{Entries: entries})
	space := New(testbed.View(t, testbed.Files{"src/a": "a"}), tree.Scope{"src"})
	_, err := space.Sync(t.Context(), lyingGuest(t, slices.Repeat([][]byte{folder}, 10_000)...), entries)
	require.ErrorIs(t, err, ErrTooManyFiles, "a walk that would never end")
}
