package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"io"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/evidence"
	"github.com/greenlight/greenlight/internal/runs"
)

// GetEvidenceKey implements RunService.
func (g *Gateway) GetEvidenceKey(ctx context.Context, _ *pb.GetEvidenceKeyRequest) (*pb.GetEvidenceKeyResponse, error) {
	keys, err := g.Bus.EvidenceKeys(ctx)
	if err != nil {
		return nil, err
	}
	response := &pb.GetEvidenceKeyResponse{PublicKey: evidence.PEM(keys.Signing)}
	for _, key := range keys.Retired {
		response.RetiredPublicKeys = append(response.RetiredPublicKeys, evidence.PublicPEM(key))
	}
	return response, nil
}

// RotateEvidenceKey implements AdminService.
func (g *Gateway) RotateEvidenceKey(ctx context.Context, request *pb.RotateEvidenceKeyRequest) (*pb.RotateEvidenceKeyResponse, error) {
	key, err := g.Bus.RotateEvidenceKey(ctx, request.GetDistrustOldKeys())
	if err != nil {
		return nil, err
	}
	id := evidence.KeyID(key.Public().(ed25519.PublicKey))
	g.Log.Info("evidence key rotated", "key", id, "old_keys_distrusted", request.GetDistrustOldKeys(), "by", callerOf(ctx).Actor)
	return &pb.RotateEvidenceKeyResponse{KeyId: id}, nil
}

// writeEvidence stores nothing: any gateway makes the same file from the same record.
func (g *Gateway) writeEvidence(ctx context.Context, record *pb.Record, w io.Writer) error {
	if why := unattestable(record.GetRun()); why != "" {
		return status.Errorf(codes.FailedPrecondition, "run %s has no evidence: %s", record.GetRun().GetId(), why)
	}
	file, err := g.attest(ctx, record.GetRun())
	if err != nil {
		return err
	}
	_, err = w.Write(file)
	return err
}

// unattestable keeps the key from work that failed or that nobody approved, so that a good signature never stands on such.
func unattestable(run *pb.Run) string {
	accepted := run.GetDelivery() != nil || run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED
	switch {
	case run.GetSpec().GetKind() != pb.RunKind_RUN_KIND_CHANGE:
		return "a question, a review or a trial makes no change that could be checked again"
	case !accepted && runs.Final(run):
		return "it ended with nothing delivered"
	case !accepted:
		return "its diff has not been approved and delivered yet"
	}
	return ""
}

// attest holds the whole file in memory, so takes its turn among the tenant's transfers.
func (g *Gateway) attest(ctx context.Context, run *pb.Run) ([]byte, error) {
	done, err := g.awaitTransfer(ctx, run.GetTenant())
	if err != nil {
		return nil, err
	}
	defer done()
	key, err := g.Bus.EvidenceKey(ctx)
	if err != nil {
		return nil, err
	}
	run.RemoveTime = nil // the store's own affair, which a restore changes
	var tests pb.TestResults
	if err := g.Bus.GetMessage(ctx, run.GetVerdict().GetTestResults(), &tests); err != nil {
		return nil, err
	}
	attested := &pb.Evidence{Run: run, Tests: tests.GetTests()}
	if err := g.addCode(ctx, attested); err != nil {
		return nil, err
	}
	file, err := evidence.Sign(ctx, attested, key)
	if len(file) > evidence.MaxFile {
		return nil, status.Errorf(codes.FailedPrecondition, "the evidence of run %s is over the limit of %d MiB",
			run.GetId(), evidence.MaxFile>>20)
	}
	return file, err
}

// addCode adds all that a clone of the repository lacks.
func (g *Gateway) addCode(ctx context.Context, attested *pb.Evidence) error {
	run, source := attested.GetRun(), attested.GetRun().GetSource()
	var code bytes.Buffer
	var tooLarge error // git would tell only of a broken pipe
	bounded := sender(func(part []byte) error {
		code.Write(part)
		if code.Len() > evidence.MaxCode {
			const text = "the patch and the uncommitted work of run %s are over the limit of %d MiB for evidence"
			tooLarge = status.Errorf(codes.FailedPrecondition, text, run.GetId(), evidence.MaxCode>>20)
		}
		return tooLarge
	})
	if err := g.Bus.Get(ctx, run.GetDiff().GetPatch(), bounded); err != nil {
		return err
	}
	base, err := g.Sources.Open(ctx, source.GetArchive())
	if err != nil {
		return err
	}
	defer base.Close()
	if source.GetBase() != source.GetHead() {
		repo, remove, err := openRepository(ctx, base)
		if err != nil {
			return err
		}
		defer remove()
		revisions := strings.TrimSuffix(source.GetBase()+"\n^"+source.GetHead(), "\n^") + "\n"
		// With no search for deltas, the pack is the same each time.
		err = repo.Pipe(ctx, strings.NewReader(revisions), bounded, "pack-objects", "--quiet", "--revs", "--window=0", "--stdout")
		if err != nil {
			return cmp.Or(tooLarge, err)
		}
	}
	attested.Branches = base.Manifest.Branches
	split := run.GetDiff().GetPatch().GetSize()
	attested.Patch = code.Bytes()[:split]
	attested.BasePack = code.Bytes()[split:]
	attested.Autocrlf = base.Manifest.AutoCRLF
	return nil
}
