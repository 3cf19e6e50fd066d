package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
)

func TestAGitGrantCoversOnlyWhatLiesBelowIt(t *testing.T) {
	bounds := Policy{Git: []GitGrant{{Place: "git.example/acme"}, {Tenant: "red", Place: "git.example:8443"}}}
	for address, allowed := range map[string]bool{
		"https://git.example/acme/shop.git": true, "git@git.example:acme/shop.git": true, "ssh://git@GIT.example/acme/shop": true,
		"https://git.example/acme-labs/shop":           false,
		"https://git.example.test/acme/shop":           false,
		"https://git.example@other.example/acme/shop":  false,
		"https://git.example/acme/../other":            false,
		"https://git.example/acme/%2e%2e/other":        false,
		`https://other.example\@git.example/acme/shop`: false,
		"https://other.example#@git.example/acme":      false, "ext::git.example/acme": false, "https://git.example:8443/acme/shop": false,
	} {
		assert.Equal(t, allowed, bounds.CheckGit("blue", address) == nil, address)
	}
	require.NoError(t, bounds.CheckGit("red", "https://git.example:8443/any"))
}

func TestAVerificationsHostsAreHeldToTheCap(t *testing.T) {
	bounds := Policy{Sandboxes: []pb.Sandbox{pb.Sandbox_SANDBOX_DOCKER}, CapHosts: []string{"*.example"}}
	admit := func(host string) error {
		spec := &pb.RunSpec{Kind: pb.RunKind_RUN_KIND_VERIFY, Verification: &pb.Verification{Hosts: []string{host}}}
		return bounds.Admit(access.Caller{}, &pb.Run{Spec: spec})
	}
	require.NoError(t, admit("packages.example"))
	require.ErrorContains(t, admit("packages.test"), "--cap-host")
}
