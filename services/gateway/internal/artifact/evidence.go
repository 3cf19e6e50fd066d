package artifact

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"io"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/evidence"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/quota"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// Evidence makes the signed file from which a delivered change can be checked again.
type Evidence struct {
	Sources tree.Cache
	Quotas  *quota.Keeper
	Keys    interface {
		EvidenceKey(context.Context) (ed25519.PrivateKey, error)
	}
	Blobs interface {
		Get(context.Context, *pb.Blob, io.Writer) error
		GetMessage(context.Context, *pb.Blob, proto.Message) error
	}
}

// Write gives a run's evidence to w.
func (e Evidence) Write(ctx context.Context, record *pb.Record, w io.Writer) error {
	run := record.GetRun()
	if err := checkAttestable(run); err != nil {
		return err
	}
	file, err := e.attest(ctx, run)
	if err != nil {
		return err
	}
	_, err = w.Write(file)
	return err
}

// unsignedRecord ends a format whose first operand is a run's id.
const unsignedRecord = "; `greenlight show %[1]s --html` writes a record that is not signed"

// checkAttestable keeps the key from work that failed or that nobody approved, so that a good signature never stands on such.
// A verification has no approver, so its statement is of another type.
func checkAttestable(run *pb.Run) error {
	verifiesOnly := runs.VerifiesOnly(run.GetSpec())
	var why string
	switch {
	case verifiesOnly && run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED:
		return nil
	case verifiesOnly:
		why = "only a verdict other than failed is signed"
	case run.GetSpec().GetKind() != pb.RunKind_RUN_KIND_CHANGE:
		why = "a question, a review or a trial makes no change that could be checked again"
	case run.GetDelivery() != nil || run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED:
		return nil
	case runs.Final(run):
		why = "it ended with nothing delivered"
	default:
		why = "its diff has not been approved and delivered yet"
	}
	return refusal.Precondition("the run has no evidence: %s. %s", why, report.NextStep(run))
}

// attest holds the whole file in memory, so takes its turn among the tenant's transfers.
func (e Evidence) attest(ctx context.Context, run *pb.Run) ([]byte, error) {
	done, err := e.Quotas.AwaitTransfer(ctx, run.GetTenant())
	if err != nil {
		return nil, err
	}
	defer done()
	key, err := e.Keys.EvidenceKey(ctx)
	if err != nil {
		return nil, err
	}
	run.RemoveTime = nil // the store's own affair, which a restore changes
	var tests pb.TestResults
	if err := e.Blobs.GetMessage(ctx, run.GetVerdict().GetTestResults(), &tests); err != nil {
		return nil, err
	}
	attested := &pb.Evidence{Run: run, Tests: tests.GetTests(), Unapproved: runs.VerifiesOnly(run.GetSpec())}
	if err := e.addCode(ctx, attested); err != nil {
		return nil, err
	}
	file, err := evidence.Sign(ctx, attested, key)
	if len(file) > evidence.MaxFile {
		return nil, refusal.Precondition("the evidence of run %s is over the limit of %d MiB"+unsignedRecord,
			run.GetId(), evidence.MaxFile>>20)
	}
	return file, err
}

// addCode adds all that a clone of the repository lacks.
func (e Evidence) addCode(ctx context.Context, attested *pb.Evidence) error {
	run := attested.GetRun()
	code := &codeBuffer{runID: run.GetId()}
	if err := e.Blobs.Get(ctx, run.GetDiff().GetPatch(), code); err != nil {
		return err
	}
	patchSize := len(code.data)
	base, err := e.Sources.Open(ctx, run.GetSource().GetArchive())
	if err != nil {
		return err
	}
	defer base.Close()
	if err := delivery.PackUncommitted(ctx, run.GetSource(), base, code); err != nil {
		return cmp.Or(code.tooLarge, err) // git would tell only of a broken pipe
	}
	attested.Patch = code.data[:patchSize]
	attested.BasePack = code.data[patchSize:]
	attested.Branches = base.Manifest.Branches
	attested.Autocrlf = base.Manifest.AutoCRLF
	return nil
}

// A codeBuffer takes a patch and a pack, which share one limit.
type codeBuffer struct {
	runID    string
	data     []byte
	tooLarge error
}

func (b *codeBuffer) Write(part []byte) (int, error) {
	if len(b.data)+len(part) > evidence.MaxCode {
		const text = "the patch and the uncommitted work of run %s are over the limit of %d MiB for evidence" + unsignedRecord
		b.tooLarge = refusal.Precondition(text, b.runID, evidence.MaxCode>>20)
		return 0, b.tooLarge
	}
	b.data = append(b.data, part...)
	return len(part), nil
}
