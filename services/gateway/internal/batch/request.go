package batch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// request reads a task from its page, and makes of it what the submitter would send.
func (st Starter) request(ctx context.Context, s *snapshot, decision Decision) (*pb.CreateRunRequest, error) {
	task := decision.Start
	page := new(storev1.BatchPage)
	if err := st.Reader.Blobs.GetMessage(ctx, s.manifest.GetPages()[task.GetPage()], page); err != nil {
		return nil, err
	}
	at := slices.IndexFunc(page.GetTasks(), func(whole *pb.BatchTask) bool { return whole.GetId() == task.GetId() })
	whole := page.GetTasks()[at]
	spec := whole.GetSpec()
	if spec == nil {
		return nil, refusal.Invalidf("it has no spec, and no run; submit the batch again")
	}
	name := s.Submission.GetName()
	labels := map[string]string{runs.BatchLabel: name, runs.TaskLabel: task.GetId(), runs.DigestLabel: task.GetDigest()}
	maps.Copy(labels, spec.GetLabels())
	spec.Labels = labels
	spec.Limits = cmp.Or(spec.GetLimits(), &pb.Limits{})
	spec.Limits.MaxCost, spec.Limits.MaxTokens = decision.Limit.Cost, decision.Limit.Tokens
	request := &pb.CreateRunRequest{Spec: spec, IdempotencyKey: idempotencyKey(name, task.GetId(), task.GetReplacesRunId())}
	if whole.GetUpload() != nil {
		request.Source = &pb.CreateRunRequest_Upload{Upload: whole.GetUpload()}
	} else if whole.GetRemote() != nil {
		request.Source = &pb.CreateRunRequest_Remote{Remote: whole.GetRemote()}
	}
	return request, nil
}

// idempotencyKey is the one that clients which schedule a batch themselves use, so that they and a gateway never both start a task.
func idempotencyKey(name, task, replaces string) string {
	return "batch " + digest(name, task, replaces)
}

func digest(values ...string) string {
	encoded, _ := json.Marshal(values)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:12])
}
