package operator

import (
	"cmp"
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

// Door holds the flags that say who may call a gateway, and how much.
type Door struct {
	clientCA, upload string
	stored           string
	issuer           access.Issuer
	groups           []string
	noSelfApproval   bool
	quotas           gateway.Quotas
}

// Define adds the flags.
func (d *Door) Define(flags *pflag.FlagSet) {
	flags.StringVar(&d.clientCA, "client-ca", "", "a `file` of authorities: callers need a certificate from one, besides their token")
	flags.StringVar(&d.issuer.URL, "oidc-issuer", "", "the `URL` of an OpenID Connect provider whose tokens are taken")
	flags.StringVar(&d.issuer.Audience, "oidc-audience", "", "the `name` that those tokens must be for")
	flags.StringVar(&d.issuer.NameClaim, "oidc-name-claim", "sub", "the `claim` that names the user")
	flags.StringVar(&d.issuer.TenantClaim, "oidc-tenant-claim", "", "the `claim` that names the tenant (default: all are in the tenant default)")
	flags.StringVar(&d.issuer.RolesClaim, "oidc-roles-claim", "roles", "the `claim` that lists roles or groups")
	flags.StringSliceVar(&d.groups, "oidc-role", nil, "`GROUP=ROLE`: what a value of that claim gives (default: the roles' own names count)")
	flags.BoolVar(&d.noSelfApproval, "no-self-approval", false, "nobody approves their own run")
	flags.IntVar(&d.quotas.ActiveRuns, "max-active-runs", 1000, "the `number` of a tenant's runs that have not ended; 0 is no limit")
	flags.Float64Var(&d.quotas.RequestRate, "max-request-rate", 200, "the `number` of a tenant's calls a second, on each gateway; 0 is no limit")
	flags.StringVar(&d.upload, "max-upload", "4g", "the `size` of the largest source, with its recent history")
	flags.StringVar(&d.stored, "max-stored", "0", "the `size` that a tenant's sources and kept runs may take; 0 is no limit")
}

// Read checks the flags, and reads the files that they name.
func (d *Door) Read(config *host.Config, own option.TLS) (err error) {
	if d.quotas.Upload, err = units.RAMInBytes(d.upload); err != nil || d.quotas.Upload < 1 || d.quotas.Upload > tree.MaxArchiveSize {
		return errors.New("--max-upload must be a size of at most 4g, such as 500m")
	}
	d.quotas.Stored, err = units.RAMInBytes(d.stored)
	if err != nil || d.quotas.Stored < 0 {
		return errors.New("--max-stored must be a size such as 50g, or 0 for no limit")
	}
	if d.quotas.ActiveRuns < 0 || !(d.quotas.RequestRate >= 0 && d.quotas.RequestRate < 1e9) {
		return errors.New("--max-active-runs and --max-request-rate must be 0 or more")
	}
	config.Gateway.Quotas, config.Gateway.NoSelfApproval = d.quotas, d.noSelfApproval
	if own.CA != "" && own.Cert != "" && d.clientCA == "" {
		return errors.New("--tls-ca is for clients; to demand certificates of callers, give --client-ca")
	}
	if own.CA = d.clientCA; own != (option.TLS{}) {
		if config.TLS, err = own.Config(); err != nil || own.Cert == "" {
			return cmp.Or(err, errors.New("--client-ca needs the gateway's own --tls-cert and --tls-key"))
		}
	}
	if d.issuer.URL == "" && d.issuer.Audience == "" && d.issuer.TenantClaim == "" && len(d.groups) == 0 {
		return nil
	}
	at, err := url.Parse(d.issuer.URL)
	if err != nil || d.issuer.Audience == "" || at.Scheme != "https" && (at.Scheme != "http" || at.Hostname() != "localhost" && !net.ParseIP(at.Hostname()).IsLoopback()) {
		return errors.New("OIDC needs --oidc-issuer, an https URL, and --oidc-audience")
	}
	config.Gateway.Issuer, d.issuer.Roles = &d.issuer, map[string][]pb.Role{}
	for _, text := range d.groups {
		split := strings.LastIndex(text, "=")
		role, err := access.ParseRole(text[split+1:])
		if err != nil || split < 1 {
			return fmt.Errorf("--oidc-role %q is not GROUP=ROLE, with viewer, submitter, approver or admin", text)
		}
		group := strings.TrimSpace(text[:split])
		d.issuer.Roles[group] = append(d.issuer.Roles[group], role)
	}
	return nil
}
