package verifier_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/services/executor" //nolint:depguard // only to record what real runners print
)

var live = flag.Bool("record", false, "run the real test runners, and save what they print in testdata")

// A recording holds what real test runners printed in each pass of one test's scenarios, under the executor's hooks.
// A pass is found by a digest of its files and its check, so a scenario cannot be changed without being recorded again.
type recording struct {
	store  *jobtest.Store
	passes map[string]recordedCheck
}

type recordedCheck struct {
	// Result is a pb.CheckResult, without what the other fields hold.
	Result json.RawMessage `json:"result"`
	Log    []string        `json:"log,omitempty"`
	JUnit  []string        `json:"junit,omitempty"`
}

func openRecording(t *testing.T, store *jobtest.Store) *recording {
	r := &recording{store: store, passes: map[string]recordedCheck{}}
	name := filepath.Join("testdata", t.Name()+".json")
	if *live {
		t.Cleanup(func() { r.save(t, name) })
		return r
	}
	data, err := os.ReadFile(name)
	require.NoError(t, err, "run this test with -record")
	require.NoError(t, json.Unmarshal(data, &r.passes))
	return r
}

func (r *recording) save(t *testing.T, name string) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	require.NoError(t, encoder.Encode(r.passes))
	require.NoError(t, os.WriteFile(name, data.Bytes(), 0o644))
}

// pass gives what the executor would for a run's one check, on the base with some changes.
func (r *recording) pass(t *testing.T, run *pb.Run, base files, purpose pb.Purpose, changes []*pb.Change) *pb.CheckRun {
	inputs := fmt.Appendf(nil, "%q %q", run.GetSpec().GetChecks(), base)
	for _, change := range changes {
		inputs = fmt.Appendf(inputs, " %q %d %q", change.GetPath(), change.GetMode(), change.GetContent())
	}
	key := fmt.Sprintf("%.6x %s", sha256.Sum256(inputs), passName(purpose))
	recorded, found := r.passes[key]
	if !found {
		require.True(t, *live, "the %s pass on these files is not recorded; run this test with -record", passName(purpose))
		withHistory := proto.CloneOf(run)
		withHistory.Source = r.store.Source(t, base)
		recorded = r.record(t, withHistory, purpose, changes)
		r.passes[key] = recorded
	}

	result := new(pb.CheckResult)
	require.NoError(t, protojson.Unmarshal(recorded.Result, result))
	result.Output = strings.Join(recorded.Log, "\n")
	result.Log = r.put(t, recorded.Log)
	result.Junit = r.put(t, recorded.JUnit)
	return &pb.CheckRun{Purpose: purpose, Results: []*pb.CheckResult{result}}
}

func (r *recording) put(t *testing.T, lines []string) *pb.Blob {
	if len(lines) == 0 {
		return nil
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, strings.Join(lines, "\n"))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	blob, err := r.store.Bus.PutBytes(t.Context(), "logs", packed.Bytes())
	require.NoError(t, err)
	return blob
}

// record has the executor make a pass. $PASS names it, so that a test can be flaky in a known way.
func (r *recording) record(t *testing.T, run *pb.Run, purpose pb.Purpose, changes []*pb.Change) recordedCheck {
	env := append(toolchains(), "PASS="+passName(purpose))
	local := executor.Local{Cache: t.TempDir(), Provisions: executor.Provisions{Env: env}}
	worker := executor.Executor{Sources: r.store.Sources, Backends: map[pb.Sandbox]executor.Backend{pb.Sandbox_SANDBOX_LOCAL: local}}
	job := &pb.Job{Kind: pb.JobKind_JOB_KIND_CHECK, Orders: []*pb.Order{{Purpose: purpose, Changes: r.store.Put(t, changes)}}}
	done, err := worker.Handle(t.Context(), r.store.Work(t, &pb.Record{Run: run, Job: job}))
	require.NoError(t, err)
	checks := done.GetChecks().GetRuns()[0]
	require.Len(t, checks.GetResults(), 1, checks.GetSetupFailure())

	result := checks.GetResults()[0]
	recorded := recordedCheck{Log: portableLines(r.store.Log(t, result.GetLog())), JUnit: portableLines(r.store.Log(t, result.GetJunit()))}
	result.Output, result.Log, result.Junit, result.Duration = "", nil, nil, nil
	recorded.Result, err = protojson.Marshal(result)
	require.NoError(t, err)
	return recorded
}

// toolchains lends this machine's runners, and its warm Go cache, to the local sandbox.
var toolchains = sync.OnceValue(func() []string {
	home, _ := os.UserHomeDir()
	cache, _ := exec.Command("go", "env", "GOCACHE").Output()
	runners, _ := filepath.Abs("../../bin/runners/node_modules/.bin")
	return []string{
		"PATH=" + runners + ":$PATH",
		"RUSTUP_HOME=" + cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")),
		"GOCACHE=" + strings.TrimSpace(string(cache)),
		"NPM_CONFIG_UPDATE_NOTIFIER=false",
	}
})

// machineSpecific matches the host's name in a report, and the folders of a sandbox and of the runners.
var machineSpecific = regexp.MustCompile(` hostname="[^"]*"|(\.\.)?(/[\w.-]+)*/(greenlight-sandbox-\d+|runners|python3\.\d+)\b`)

func portableLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(machineSpecific.ReplaceAllString(text, ""), "\n")
}
