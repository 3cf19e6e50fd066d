package operator

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// Access holds the flags that say who may call a gateway, and how much.
type Access struct {
	clientCA, upload string
	stored           string
	issuer           access.Issuer
	groups           []string
	noSelfApproval   bool
	quotas           gateway.Quotas
}

// Define adds the flags.
func (a *Access) Define(flags *pflag.FlagSet) {
	flags.StringVar(&a.clientCA, "client-ca", "", "a `file` of authorities: callers need a certificate from one, besides their token")
	flags.StringVar(&a.issuer.URL, "oidc-issuer", "", "the `URL` of an OpenID Connect provider whose tokens are taken")
	flags.StringVar(&a.issuer.Audience, "oidc-audience", "", "the `name` that those tokens must be for")
	flags.StringVar(&a.issuer.NameClaim, "oidc-name-claim", "sub", "the `claim` that names the user")
	flags.StringVar(&a.issuer.TenantClaim, "oidc-tenant-claim", "",
		"the `claim` that names the tenant (default: all are in the tenant default)")
	flags.StringVar(&a.issuer.RolesClaim, "oidc-roles-claim", "roles",
		"the `claim` that lists roles or groups; a dot leads into an object, as in realm_access.roles")
	flags.StringSliceVar(&a.groups, "oidc-role", nil,
		"`GROUP=ROLE`: what a value of that claim gives (default: the roles' own names count)")
	flags.BoolVar(&a.noSelfApproval, "no-self-approval", false, "nobody approves their own run")
	flags.IntVar(&a.quotas.ActiveRuns, "max-active-runs", 1000, "the `number` of a tenant's runs that have not ended; 0 is no limit")
	flags.Float64Var(&a.quotas.RequestRate, "max-request-rate", 200,
		"the `number` of a tenant's calls a second, on each gateway; 0 is no limit")
	flags.StringVar(&a.upload, "max-upload", "4g", "the `size` of the largest source, with its recent history")
	flags.StringVar(&a.stored, "max-stored", "0", "the `size` that a tenant's sources and kept runs may take; 0 is no limit")
}

// Read checks the flags, and reads the files that they name.
func (a *Access) Read(config *host.Config, own option.TLS) (err error) {
	a.quotas.Upload, err = units.RAMInBytes(a.upload)
	if err != nil || a.quotas.Upload < 1 || a.quotas.Upload > tree.MaxArchiveSize {
		return errors.New("--max-upload must be a size of at most 4g, such as 500m")
	}
	a.quotas.Stored, err = units.RAMInBytes(a.stored)
	if err != nil || a.quotas.Stored < 0 {
		return errors.New("--max-stored must be a size such as 50g, or 0 for no limit")
	}
	if a.quotas.ActiveRuns < 0 || !(a.quotas.RequestRate >= 0 && a.quotas.RequestRate < 1e9) {
		return errors.New("--max-active-runs and --max-request-rate must be 0 or more")
	}
	config.Gateway.Quotas, config.Gateway.NoSelfApproval = a.quotas, a.noSelfApproval
	if own.CA != "" && own.Cert != "" && a.clientCA == "" {
		return errors.New("--tls-ca is for clients; to demand certificates of callers, give --client-ca")
	}
	own.CA = a.clientCA
	if own != (option.TLS{}) {
		config.TLS, err = own.Config()
		if err != nil {
			return err
		}
		if own.Cert == "" {
			return errors.New("--client-ca needs the gateway's own --tls-cert and --tls-key")
		}
	}
	return a.readIssuer(config)
}

// isSecure reports whether a URL is https, or http that stays on this machine.
func isSecure(at *url.URL) bool {
	isLoopback := at.Hostname() == "localhost" || net.ParseIP(at.Hostname()).IsLoopback()
	return at.Scheme == "https" || at.Scheme == "http" && isLoopback
}

// readIssuer reads the OIDC flags, if any were given.
func (a *Access) readIssuer(config *host.Config) error {
	if a.issuer.URL == "" && a.issuer.Audience == "" && a.issuer.TenantClaim == "" && len(a.groups) == 0 {
		return nil
	}
	at, err := url.Parse(a.issuer.URL)
	if err != nil || a.issuer.Audience == "" || !isSecure(at) {
		return errors.New("OIDC needs --oidc-issuer, an https URL, and --oidc-audience")
	}
	config.Gateway.Issuer = &a.issuer
	a.issuer.Roles = map[string][]pb.Role{}
	for _, text := range a.groups {
		split := strings.LastIndex(text, "=")
		role, err := access.ParseRole(text[split+1:])
		if err != nil || split < 1 {
			return fmt.Errorf("--oidc-role %q is not GROUP=ROLE, with viewer, submitter, approver or admin", text)
		}
		group := strings.TrimSpace(text[:split])
		a.issuer.Roles[group] = append(a.issuer.Roles[group], role)
	}
	return nil
}
