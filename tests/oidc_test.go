package tests

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestOIDCTokensAreHeldToTheirIssuerAndClaims(t *testing.T) {
	w := newWorld(t, nil, script{})
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	stranger, also := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, errors.Join(err, also))
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: "RS256"}}}
	issuer := httptest.NewServer(provider)
	t.Cleanup(issuer.Close)
	provider.SetIssuer(issuer.URL)
	api, _ := w.dial(w.useServer("gateway", "--nats", startNATS(t), "--oidc-issuer", issuer.URL, "--oidc-audience", "greenlight",
		"--oidc-name-claim", "email", "--oidc-tenant-claim", "org.team", "--oidc-roles-claim", "groups",
		"--oidc-role", "developers=submitter, guests=viewer"))
	type claims = map[string]any
	sign := func(key *rsa.PrivateKey, changes claims) string {
		all := claims{
			"iss": issuer.URL, "aud": "greenlight", "exp": time.Now().Add(time.Hour).Unix(),
			"email": "dev@example.com", "org": claims{"team": "red"}, "groups": []string{"staff", "developers"},
		}
		maps.Copy(all, changes)
		text, _ := json.Marshal(all)
		return oidctest.SignIDToken(key, "k", "RS256", string(text))
	}

	created, err := api.CreateRun(w.bearer(sign(key, nil)), question())
	require.NoError(t, err)
	require.Equal(t, "red dev@example.com", created.GetRun().GetTenant()+" "+created.GetRun().GetSubmitter())
	w.as(sign(key, claims{"groups": "guests"})).cli("list").exits(0).says(created.GetRun().GetId())
	w.as(sign(key, claims{"org": claims{"team": "blue"}})).cli("show", created.GetRun().GetId()).exits(2).says("there is no run")

	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(sign(key, nil), ".")[1] + "."
	for name, token := range map[string]string{
		"another key": sign(stranger, nil), "no signature": unsigned,
		"another issuer":       sign(key, claims{"iss": issuer.URL + "/other"}),
		"another audience":     sign(key, claims{"aud": "other"}),
		"expired":              sign(key, claims{"exp": 1}),
		"no expiry":            sign(key, claims{"exp": nil}),
		"no tenant":            sign(key, claims{"org": nil}),
		"a wildcard":           sign(key, claims{"org": claims{"team": "*"}}),
		"two tenants":          sign(key, claims{"org": claims{"team": []string{"red", "blue"}}}),
		"an unverified email":  sign(key, claims{"email_verified": false}),
		"a name of many lines": sign(key, claims{"email": "a\nb"}),
	} {
		assert.Equal(t, "Unauthenticated", refusal(api.CreateRun(w.bearer(token), question())), name)
	}
	require.Equal(t, "PermissionDenied ROLE", refusal(api.ListRuns(w.bearer(sign(key, claims{"groups": "admin"})), &pb.ListRunsRequest{})),
		"a group is no role unless it is mapped")
}
