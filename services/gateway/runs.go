package gateway

import (
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway/internal/api"
	"github.com/greenlight/greenlight/services/gateway/internal/artifact"
	"github.com/greenlight/greenlight/services/gateway/internal/create"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// newRunService wires the handlers of runs to the parts that a creator already has.
func newRunService(
	settings Settings, stored *store.Store, b *bus.Bus, creator *create.Creator, presenter artifact.Presenter,
) api.RunService {
	quotas, sources, committer := creator.Quotas, creator.Sources, creator.Patches
	remotes, copies := sources.Remotes, committer.Sources
	return api.RunService{
		Creation: api.Creation{Creator: creator, Presenter: presenter},
		Reading:  api.Reading{Runs: stored.Runs, Index: stored.Index, Presenter: presenter, NoSelfApproval: settings.NoSelfApproval},
		Watching: api.Watching{Runs: stored.Runs, Presenter: presenter},
		Decisions: api.Decisions{
			Runs:           stored.Runs,
			Quotas:         quotas,
			Presenter:      presenter,
			Caps:           settings.Caps,
			NoSelfApproval: settings.NoSelfApproval,
		},
		Corrections: api.Corrections{
			Runs:           stored.Runs,
			Files:          committer,
			Quotas:         quotas,
			Presenter:      presenter,
			NoSelfApproval: settings.NoSelfApproval,
		},
		Inbox:    api.Inbox{Runs: stored.Runs, Index: stored.Index},
		Identity: api.Identity{NoSelfApproval: settings.NoSelfApproval},
		Uploads:  api.Uploads{Sources: sources, Quotas: quotas},
		Telling:  api.Telling{Runs: stored.Runs, Presenter: presenter},
		Refreshing: api.Refreshing{
			Runs:      stored.Runs,
			Drifts:    delivery.Drifts{Remotes: remotes, Copies: copies, Blobs: b},
			Refresher: create.Refresher{Creator: creator, Runs: stored.Runs},
			Presenter: presenter,
		},
		Downloads: api.Downloads{
			Runs:       stored.Runs,
			Blobs:      b,
			Evidence:   artifact.Evidence{Sources: copies, Quotas: quotas, Keys: b.Keys(), Blobs: b},
			Revisions:  stored.Runs,
			Trajectory: artifact.Trajectory{Runs: stored.Runs},
		},
		PublicKeys: api.PublicKeys{Keys: b.Keys()},
	}
}
