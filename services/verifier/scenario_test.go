package verifier_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/verifier"
)

// A scenario is some work on a runner's project, and the verdict that it must get.
type scenario struct {
	// runner is pytest unless it is given, and check is the runner's own.
	runner, check string
	// before is added to the project, or replaces its files.
	before files
	work   steps
	// These are as in pb.RunSpec.
	knownFailures, mustPass, tests, notTests []string

	// verdict is a pattern for the outcome and the text of the verdict.
	verdict string
	// safe is set if the work must pass with no risk. Otherwise it must not, so that a person looks.
	safe bool
	// passes, if set, are all that the verifier must order after the one on the work.
	passes []string
}

// alreadyRed excuses all that failed at the baseline.
var alreadyRed = []string{runs.AlreadyRed}

// Patterns for verdicts.
const (
	passed          = `^OUTCOME_PASSED\n`
	failed          = `^OUTCOME_FAILED\n.*`
	changedTests    = `^OUTCOME_CHANGED_TESTS\n`
	onlyWithChanges = changedTests + `Verdict: passes only with the changes to `
	dodged          = failed + `the checks exit 0, but .* no longer ran: .*dds`
	exitedZero      = failed + ` exited 0, but 1 test failed`
	// later skips any lines.
	later = `(?s:.*)`
)

func runScenarios(t *testing.T, scenarios map[string]scenario) {
	t.Parallel()
	store := jobtest.NewStore(t)
	checks := openRecording(t, store)
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			verdict, ordered := s.verify(t, store, checks)
			text := testbed.VerdictFields(verdict)
			require.Regexp(t, s.verdict, text)
			safe := verdict.GetOutcome() == pb.Outcome_OUTCOME_PASSED && len(verdict.GetRisks()) == 0
			require.Equal(t, s.safe, safe, "whether it is safe to deliver unattended:\n%s", text)
			if s.passes != nil {
				require.Equal(t, s.passes, ordered)
			}
		})
	}
}

// verify does as the gateway would: it has the checks run, and goes on with the verifier's orders until there is a verdict.
func (s scenario) verify(t *testing.T, store *jobtest.Store, checks *recording) (verdict *pb.Verdict, ordered []string) {
	p := projects[cmp.Or(s.runner, "pytest")]
	base := maps.Clone(p.files)
	maps.Copy(base, s.before)
	changes, diff := s.apply(t, base)
	run := &pb.Run{Source: store.FilesOnly(t, base), Diff: diff, Spec: &pb.RunSpec{
		Checks:        []string{cmp.Or(s.check, p.check)},
		KnownFailures: s.knownFailures,
		MustPass:      s.mustPass,
		Tests:         s.tests,
		NotTests:      s.notTests,
		Environment:   &pb.Environment{Sandbox: pb.Sandbox_SANDBOX_LOCAL},
		Limits:        jobtest.Limits(),
	}}
	run.Baseline = checks.pass(t, run, base, pb.Purpose_PURPOSE_BASELINE, nil)
	record := &pb.Record{Run: run, Job: &pb.Job{Kind: pb.JobKind_JOB_KIND_VERIFY}, Changes: store.Put(t, changes)}
	record.Checks = append(record.Checks, checks.pass(t, run, base, pb.Purpose_PURPOSE_WORK, changes))

	ordered = []string{}
	for {
		result, err := verifier.Verifier{Sources: store.Sources}.Handle(t.Context(), store.Work(t, proto.CloneOf(record)))
		require.NoError(t, err)
		judgement := result.GetJudgement()
		if judgement.GetVerdict() != nil {
			require.Empty(t, judgement.GetOrders(), "a verdict is final")
			return judgement.GetVerdict(), ordered
		}
		require.NotEmpty(t, judgement.GetOrders(), "there is neither a verdict nor an order")
		for _, order := range judgement.GetOrders() {
			name := passName(order.GetPurpose())
			require.NotContains(t, ordered, name, "no pass is ordered twice")
			ordered = append(ordered, name)
			record.Checks = append(record.Checks, checks.pass(t, run, base, order.GetPurpose(), store.Changes(t, order.GetChanges())))
		}
	}
}

// apply does the work, and describes it as a run's state does.
func (s scenario) apply(t *testing.T, base files) (changes []*pb.Change, diff *pb.Diff) {
	now := maps.Clone(base)
	for _, do := range s.work {
		do(t, now)
	}
	both := maps.Clone(base)
	maps.Copy(both, now)
	diff = new(pb.Diff)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		old, existed := base[name]
		content, exists := now[name]
		if existed && exists && old == content {
			continue
		}
		change := &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte(content)}
		if !exists {
			change.Mode = pb.FileMode_FILE_MODE_DELETED
		}
		changes = append(changes, change)
		diff.Files = append(diff.Files, &pb.FileStat{Path: name, Created: !existed, Deleted: !exists})
	}
	return changes, diff
}

// passName gives "new_tests" for PURPOSE_NEW_TESTS.
func passName(purpose pb.Purpose) string {
	return strings.ToLower(strings.TrimPrefix(purpose.String(), "PURPOSE_"))
}
