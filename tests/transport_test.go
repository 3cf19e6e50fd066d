package tests

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
)

// certificate makes one for 127.0.0.1 that is its own authority, in files as Windows saves them.
func (w *world) certificate() (cert, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(w, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: rand.Text()},
		NotAfter:    time.Now().Add(time.Hour),
		IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	encoded, also := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(w, errors.Join(err, also))
	save := func(kind string, data []byte) string {
		return w.file(strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})), "\n", "\r\n"))
	}
	return save("CERTIFICATE", signed), save("PRIVATE KEY", encoded)
}

func TestTLSAndClientCertificates(t *testing.T) {
	w := newWorld(t, nil, script{})
	cert, key := w.certificate()
	mine, myKey := w.certificate()
	other, otherKey := w.certificate()
	w.cli("serve", "--tls-cert", cert, "--tls-key", myKey).exits(2).says("cannot be used with the key")
	w.cli("serve", "--client-ca", mine).exits(2).says("needs the gateway's own")

	address := w.serve("--tls-cert", cert, "--tls-key", key)
	w.cli("list", "--server", address, "--tls-ca", cert).exits(0)
	w.cli("list", "--server", address).exits(2).says("it may need https://")
	w.cli("list", "--server", "https://"+address).exits(2).says("check --tls-ca")
	require.NoError(t, errors.Join(os.Rename(other, cert), os.Rename(otherKey, key)))
	w.cli("list", "--server", address, "--tls-ca", cert).exits(0) // a renewal needs no restart

	w.useServer("--tls-cert", cert, "--tls-key", key, "--client-ca", mine, "--data-dir", t.TempDir())
	w.set("GREENLIGHT_TLS_CA=" + cert)
	w.cli("list", "--tls-cert", mine, "--tls-key", myKey).exits(0)
	w.cli("list").exits(2).says("a certificate of yours")
	w.cli("list", "--tls-cert", cert, "--tls-key", key).exits(2).says("a certificate of yours")
	w.as("").cli("list", "--tls-cert", mine, "--tls-key", myKey).exits(2).says("needs a token")
}

func TestAClientIsToldThatItHasThePagesPort(t *testing.T) {
	w := newWorld(t, nil, script{})
	page, _ := w.servePage()
	address := strings.Trim(strings.TrimPrefix(page, "http://"), "/")
	w.cli("list", "--server", address).exits(2).says("give the port of the API")

	cert, key := w.certificate()
	page, _ = w.servePage("--tls-cert", cert, "--tls-key", key, "--data-dir", t.TempDir())
	w.cli("list", "--server", strings.TrimSuffix(page, "/"), "--tls-ca", cert).exits(2).says("give the port of the API")
}

func TestTheSocketAndTheTokenFileAreTheOwnersAlone(t *testing.T) {
	w := newWorld(t, nil, script{})
	dir := filepath.Join(t.TempDir(), "data")
	address := w.start("serve", "--listen", "127.0.0.1:0", "--data-dir", dir).await(`msg=started .*address=(\S+)\n`)[1]
	w.cli("list", "--server", address).exits(2).says("needs a token")
	w.cli("list", "--server", address, "--data-dir", dir).exits(0)
	var card struct{ Socket string }
	text, err := os.ReadFile(filepath.Join(dir, "host.json"))
	require.NoError(t, errors.Join(err, json.Unmarshal(text, &card)))
	for _, name := range []string{dir, card.Socket, filepath.Join(dir, "token")} {
		info, err := os.Stat(name)
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, name)
	}
}

func TestEachServiceHasItsOwnNATSUserWithTheLeastThatItNeeds(t *testing.T) {
	w := newWorld(t, greeting, greet())
	cert, key := w.certificate()
	permissions, err := os.ReadFile("../deploy/nats/permissions.conf")
	require.NoError(t, err)
	url := startNATS(t, regexp.MustCompile(`\$\w+_PASSWORD`).ReplaceAllString(string(permissions), "the-password"),
		fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 30 }", cert, key))
	as := func(user, password string) []string {
		return []string{
			"--nats", url, "--nats-ca", cert, "--nats-cert", cert, "--nats-key", key, "--nats-creds", w.file(user + ":" + password + "\r\n"),
		}
	}
	server := w.serve(append(as(bus.Gateway, "the-password"), "gateway")...)
	refused := w.cli(append(as(bus.Planner, "a-wrong-one"), "serve", "planner")...).exits(2).says("Authorization Violation")
	require.NotContains(t, refused.stderr, "a-wrong-one")
	w.cli(append(as(bus.Planner, "the-password"), "serve", "executor")...).exits(2).says("may not act as the executor")
	var workers []*process
	for _, service := range bus.Services[1:] {
		workers = append(workers, w.start(append(as(service, "the-password"), "serve", service)...))
	}
	for _, worker := range workers { // so that one of them is asked for the models
		worker.await("msg=started")
	}
	id := w.json(0, "run", "Greet", "--yes", "--server", server).GetId()
	for _, worker := range workers {
		require.NotContains(t, worker.stderr.String(), "Violation")
	}

	resultOf := func(kind pb.JobKind) string {
		return bus.JournalSubject(&pb.Job{RunId: id, Id: "job", Kind: kind}, "result")
	}
	anothersJob := map[string]pb.JobKind{
		bus.Planner:  pb.JobKind_JOB_KIND_CHECK,
		bus.Executor: pb.JobKind_JOB_KIND_VERIFY,
		bus.Verifier: pb.JobKind_JOB_KIND_PLAN,
	}
	for _, service := range bus.Services[1:] {
		denied := make(chan error, 1)
		conn, err := nats.Connect(url, nats.UserInfo(service, "the-password"), nats.RootCAs(cert), nats.ClientCert(cert, key),
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denied <- err }))
		require.NoError(t, err)
		t.Cleanup(conn.Close)
		for _, subject := range []string{
			bus.StateSubject(id), bus.QueueSubject(bus.Executor, "default"), bus.TokenSubject("a"), bus.SweepSubject("0"),
			"greenlight.blob.source-a.hold.removal",
			"greenlight.blob.source-a.charge.default.1000",
			resultOf(pb.JobKind_JOB_KIND_DELIVER),
			resultOf(anothersJob[service]),
			"$JS.API.STREAM.PURGE.GREENLIGHT_RUNS",
			"$JS.API.STREAM.MSG.GET.GREENLIGHT_TOKENS",
			"$JS.API.CONSUMER.MSG.NEXT.GREENLIGHT_JOBS.gateway",
			"$JS.API.CONSUMER.CREATE.GREENLIGHT_RUNS.x",
		} {
			require.NoError(t, conn.Publish(subject, nil))
			require.ErrorContains(t, testbed.Receive(t, denied), subject)
		}
		_, err = conn.SubscribeSync("_INBOX.gateway.>")
		require.NoError(t, err)
		require.ErrorIs(t, testbed.Receive(t, denied), nats.ErrPermissionViolation)
	}
}
