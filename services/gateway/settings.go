package gateway

import (
	"net/url"
	"time"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
	"github.com/greenlight/greenlight/services/gateway/internal/policy"
	"github.com/greenlight/greenlight/services/gateway/internal/quota"
	"github.com/greenlight/greenlight/services/gateway/internal/upkeep"
)

// Settings are the operator's choices.
type Settings struct {
	Policy
	Quotas
	// Model is for runs that name none. Empty chooses among those that the endpoint serves.
	Model string
	// Listings are by model name.
	Listings  map[string]model.Listing
	Hosts     Hosts
	Identity  Identity
	Following Following
	Webhook   Webhook
	// PageURL is the review page as browsers reach it: a scheme and a host. It is nil if no gateway serves one.
	PageURL *url.URL
	// OperatorToken, Issuer and SessionLifetime are as in access.Authenticator.
	OperatorToken   string
	Issuer          *access.Issuer
	SessionLifetime time.Duration
	// Retention is how long a run that is created now is kept after its end. Zero is for ever.
	Retention time.Duration
	// Lasting is set for a server, which starts the tasks of batches whose client is gone.
	Lasting bool
	// Lease is how long a silent process keeps a job. Zero is queue.DefaultLease.
	Lease time.Duration
	// GitTimeout is how long a git host or a forge has to answer. Zero is DefaultGitTimeout.
	GitTimeout time.Duration
}

// pageAddress is empty if there is no page.
func (s Settings) pageAddress() string {
	if s.PageURL == nil {
		return ""
	}
	return s.PageURL.String()
}

// ChooseModel takes one of the served models that the operator allows.
func (s Settings) ChooseModel(served []*workerv1.Model) (string, error) {
	return s.ChooseAllowedModel(served, s.Listings)
}

// The parts of the settings are defined by the packages that apply them.
type (
	// A Policy is what the operator lets runs ask for.
	Policy = policy.Policy
	// A GitGrant lets a tenant use the repositories below a place.
	GitGrant = policy.GitGrant
	// Quotas bound what one tenant may ask of a gateway.
	Quotas = quota.Quotas
	// Hosts are the git servers that the operator has described.
	Hosts = forge.Hosts
	// An Identity is who makes and signs commits.
	Identity = delivery.Identity
	// A Webhook is called when a run waits or has ended.
	Webhook = upkeep.Webhook
)

// The kinds of forge.
const (
	GitHub = forge.GitHub
	GitLab = forge.GitLab
	Gitea  = forge.Gitea
)

// DefaultGitTimeout is how long a git host has to list its branches, and a forge to answer one request.
const DefaultGitTimeout = delivery.DefaultGitTimeout

// PublicHosts gives the well-known hosts, with the tokens of the usual variables.
func PublicHosts() Hosts { return forge.Public() }

// GitPlace spells a git URL as a GitGrant does, if it is plain.
func GitPlace(address string) (place string, plain bool) { return policy.GitPlace(address) }

// NewGitHubApp takes an app's id and its private key.
func NewGitHubApp(id string, key []byte) (*forge.App, error) { return forge.NewApp(id, key) }
