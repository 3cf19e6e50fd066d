// Package jobtest gives a service's tests claimed jobs on a real bus, with no gateway and no queue.
package jobtest

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/model/openai"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

// A Store holds the sources and journals of some jobs. It is safe for concurrent use.
type Store struct {
	Bus     *bus.Bus
	Sources tree.Cache

	mu sync.Mutex
	// sources are those made so far, by their files.
	sources map[string]*pb.Source
}

// NewStore returns one that lasts as long as the test.
func NewStore(tb testing.TB) *Store {
	b := testbed.Bus(tb)
	return &Store{Bus: b, Sources: tree.Cache{Dir: tb.TempDir(), Bus: b}, sources: map[string]*pb.Source{}}
}

// Source commits some files to a repository, and stores that as a run's source.
func (s *Store) Source(tb testing.TB, files testbed.Files) *pb.Source {
	tb.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	key := fmt.Sprintf("%q", files)
	if s.sources[key] == nil {
		var archive bytes.Buffer
		require.NoError(tb, source.Folder(tb.Context(), testbed.NewRepo(tb, files).Dir, source.Options{}, &archive))
		blob, err := s.Bus.PutBytes(tb.Context(), "source", archive.Bytes())
		require.NoError(tb, err)
		s.sources[key] = &pb.Source{Archive: blob}
	}
	return s.sources[key]
}

// FilesOnly is Source without the git history, which only a sandbox needs. It starts no process.
func (s *Store) FilesOnly(tb testing.TB, files testbed.Files) *pb.Source {
	tb.Helper()
	manifest, err := json.Marshal(tree.Manifest{Format: tree.Format, Base: strings.Repeat("0", 40)})
	require.NoError(tb, err)
	entries := maps.Clone(files)
	entries[tree.ManifestPath] = string(manifest)

	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		require.NoError(tb, err)
		_, err = io.WriteString(entry, entries[name])
		require.NoError(tb, err)
	}
	require.NoError(tb, w.Close())
	blob, err := s.Bus.PutBytes(tb.Context(), "source", archive.Bytes())
	require.NoError(tb, err)
	return &pb.Source{Archive: blob}
}

// Work returns the job of a record, with an empty journal. The run gets a new id.
func (s *Store) Work(tb testing.TB, record *pb.Record) *queue.Work {
	tb.Helper()
	id := strings.ToLower(rand.Text()[:12])
	record.Run.Id = id
	record.Job.RunId = id
	record.Job.Id = "1-job"
	entries, err := journal.Read(tb.Context(), s.Bus, record.GetJob())
	require.NoError(tb, err)
	return &queue.Work{Record: record, Journal: entries, Bus: s.Bus}
}

// Put stores a change set.
func (s *Store) Put(tb testing.TB, changes []*pb.Change) *pb.Blob {
	tb.Helper()
	blob, err := s.Bus.PutMessage(tb.Context(), "changes", &pb.ChangeSet{Changes: changes})
	require.NoError(tb, err)
	return blob
}

// Changes loads a change set.
func (s *Store) Changes(tb testing.TB, blob *pb.Blob) []*pb.Change {
	tb.Helper()
	var set pb.ChangeSet
	require.NoError(tb, s.Bus.GetMessage(tb.Context(), blob, &set))
	return set.GetChanges()
}

// Log loads a check's compressed output or report. A nil blob gives "".
func (s *Store) Log(tb testing.TB, blob *pb.Blob) string {
	tb.Helper()
	if blob == nil {
		return ""
	}
	var packed bytes.Buffer
	require.NoError(tb, s.Bus.Get(tb.Context(), blob, &packed))
	reader, err := gzip.NewReader(&packed)
	require.NoError(tb, err)
	text, err := io.ReadAll(reader)
	require.NoError(tb, err)
	return string(text)
}

// Model serves a scripted model over HTTP for as long as the test lasts, and returns its client.
func Model(tb testing.TB, scripted http.Handler) *model.Client {
	server := httptest.NewServer(scripted)
	tb.Cleanup(server.Close)
	endpoint := model.Endpoint{BaseURL: server.URL}
	return model.New(endpoint, openai.New(endpoint))
}

// Limits are wide enough for any test that is not about them.
func Limits() *pb.Limits {
	const long = 10 * time.Minute
	return &pb.Limits{MaxModelCalls: 100, MaxTokens: 10_000_000, CommandTimeout: durationpb.New(long), CheckTimeout: durationpb.New(long)}
}
