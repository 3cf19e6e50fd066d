package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"strings"

	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/gateway/internal/api"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
	"github.com/greenlight/greenlight/services/gateway/internal/forge/loop"
	"github.com/greenlight/greenlight/services/gateway/internal/web/server"
)

// The settings of the forge loop.
type (
	// Following says which repositories are followed on their forges, and how.
	Following = loop.Settings
	// A FollowedRepository is one of them.
	FollowedRepository = loop.Repository
	// ForgeVerify says whose pull requests are verified at each push.
	ForgeVerify = loop.Verify
)

// DefaultForgePoll is how often a forge is asked for new comments.
const DefaultForgePoll = loop.DefaultPoll

// newLoop wires the forge loop to a gateway that has its API.
func (g *Gateway) newLoop(settings Settings, remotes *delivery.Remotes, log *slog.Logger) *loop.Loop {
	page := func(id string) string {
		if settings.PageURL == nil {
			return ""
		}
		return RunURL(settings.pageAddress(), id)
	}
	return &loop.Loop{
		Settings:  settings.Following,
		API:       api.NewLocalClient(g.guard, g.runService),
		Remotes:   remotes,
		Store:     g.store,
		Presenter: g.runService.Reading.Presenter,
		Page:      page,
		Lease:     cmp.Or(settings.Lease, queue.DefaultLease),
		Log:       log,
	}
}

// ServeForgeWebhook takes the calls by which forges wake the loop, until ctx ends.
func (g *Gateway) ServeForgeWebhook(ctx context.Context, listener net.Listener, secret string, config *tls.Config) error {
	return server.ServeHandler(ctx, listener, g.loop.Webhook(secret), config, g.guard.Log)
}

// CheckFollowed gives a repository's one address, or says why it cannot be followed. It asks no forge.
func (s Settings) CheckFollowed(repository FollowedRepository) (string, error) {
	project, err := s.Hosts.Find(repository.URL)
	if err != nil {
		return "", err
	}
	parts := strings.Split(project.Path, "/")
	if len(parts) < 2 || len(parts) > 2 && project.Kind != GitLab || strings.Contains(project.Path, "/-/") {
		return "", fmt.Errorf("give the address of the repository itself, such as %s/team/shop", project.URL)
	}
	return strings.ToLower(project.CloneURL()), s.CheckGit(repository.Tenant, repository.URL)
}

// ExamineForge tries, without changing anything, what following a repository needs.
func (s Settings) ExamineForge(ctx context.Context, address string) (found loop.Examination, err error) {
	remotes := delivery.NewRemotes(s.Hosts, s.Policy, s.GitTimeout)
	project, err := remotes.Project(address)
	if err != nil {
		return found, err
	}
	if err := remotes.CheckRights(ctx, address, forge.Following); err != nil {
		return found, err
	}
	found, err = loop.Examine(ctx, project)
	if err != nil {
		return found, remotes.Explain(err)
	}
	if found.Checks != nil {
		found.Checks = remotes.Explain(found.Checks)
	}
	return found, nil
}
