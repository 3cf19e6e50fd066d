package docker

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
)

// standIn answers as an engine does until it is asked to pull, and then as pull says.
func standIn(pull http.HandlerFunc) *httptest.Server {
	return httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/images/create") {
			pull(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"Version": "29.0.0", "Arch": "arm64"}`)
	}))
}

func TestADockerContextGivesItsCertificates(t *testing.T) {
	testbed.NeedDocker(t) // for the docker command
	server := standIn(nil)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()

	dir := t.TempDir()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certificateFile, keyFile := filepath.Join(dir, "certificate"), filepath.Join(dir, "key")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(t, os.WriteFile(certificateFile, certificate, 0o600))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("DOCKER_HOST", "")
	testbed.Docker(t, "context", "create", "secured", "--docker",
		"host=tcp://"+server.Listener.Addr().String()+",ca="+certificateFile+",cert="+certificateFile+",key="+keyFile)
	t.Setenv("DOCKER_CONTEXT", "secured")

	e := new(Engine)
	defer e.Close()
	require.NoError(t, e.Check(t.Context()))
	assert.Equal(t, "Docker 29.0.0", e.traits.String())
}

func TestAnImageWithNoBuildForArmIsPulledForAmd64(t *testing.T) {
	server := standIn(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("platform") != "linux/amd64" || strings.Contains(r.FormValue("fromImage"), "mainframe") {
			_, _ = io.WriteString(w, `{"errorDetail": {"message": "no matching manifest for linux/arm64/v8 in the manifest list entries"}}`)
		}
	})
	server.Start()
	defer server.Close()
	t.Setenv("DOCKER_HOST", "tcp://"+server.Listener.Addr().String())
	t.Setenv("DOCKER_CERT_PATH", "")
	e := new(Engine)
	defer e.Close()
	require.NoError(t, e.Check(t.Context()))

	var told string
	tell := func(text string, _ bool) { told = text }
	require.NoError(t, e.pull(t.Context(), "old", tell))
	assert.Contains(t, told, "needs emulation")
	require.ErrorContains(t, e.pull(t.Context(), "mainframe", tell), "has no build for linux/arm64")
}

func TestARuntimeThatWouldNotBeUsedIsRefused(t *testing.T) {
	engine := traits{runtimes: []string{"runc", "runsc"}, defaultRuntime: "runc"}
	require.NoError(t, engine.checkRuntime("runsc", "host"))
	require.ErrorContains(t, engine.checkRuntime("kata", "host"), "has no runtime kata")
	engine.podman = true
	require.NoError(t, engine.checkRuntime("runc", "host"))
	require.ErrorContains(t, engine.checkRuntime("runsc", "host"), "would ignore --runtime runsc")
}
