package gateway

import (
	"log/slog"

	"github.com/greenlight/greenlight/services/gateway/internal/api"
	"github.com/greenlight/greenlight/services/gateway/internal/batch"
	"github.com/greenlight/greenlight/services/gateway/internal/create"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// newBatchService wires the parts of batches together.
func newBatchService(
	settings Settings, stored *store.Store, blobs batch.Blobs, creator *create.Creator, log *slog.Logger,
) api.BatchService {
	reader := batch.Reader{Logs: stored.Batches, Index: stored.Index, Runs: stored.Runs, Blobs: blobs}
	writer := batch.Writer{Logs: stored.Batches, Runs: stored.Runs, Blobs: blobs}
	starter := batch.Starter{Reader: reader, Writer: writer, Creator: creator, Quotas: creator.Quotas, Tokens: stored.Tokens}
	return api.BatchService{
		Uploads: api.Uploads{Sources: creator.Sources, Quotas: creator.Quotas, ForBatches: true},
		Intake: batch.Intake{
			Reader:    reader,
			Writer:    writer,
			Quotas:    creator.Quotas,
			Holds:     creator.Sources.Holds,
			Uploads:   creator.Sources,
			Retention: settings.Retention,
		},
		Scheduler: &batch.Scheduler{Starter: starter, Lasting: settings.Lasting, Log: log},
		Stopper:   batch.Stopper{Reader: reader, Writer: writer},
		Logs:      stored.Batches,
	}
}
