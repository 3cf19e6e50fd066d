package tests

import (
	"archive/zip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
)

// registryHost is on the loopback, but not the address that sandboxes keep for themselves.
const registryHost = "127.0.0.2"

// A registry is a private Python package index, behind TLS and a password. It has a package of any name.
type registry struct {
	URL       string
	downloads atomic.Int32
}

const registryPassword = "a-private-password"

// registry starts one, and makes it the operator's mirror.
func (w *world) registry() *registry {
	r := new(registry)
	server := httptest.NewUnstartedServer(r)
	listener, err := new(net.ListenConfig).Listen(w.Context(), "tcp", registryHost+":0")
	require.NoError(w, errors.Join(err, server.Listener.Close()))
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(w, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "registry"}, IPAddresses: []net.IP{net.ParseIP(registryHost)},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	require.NoError(w, err)
	server.Listener, server.TLS = listener, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.StartTLS()
	w.Cleanup(server.Close)
	r.URL = server.URL
	w.set("GREENLIGHT_ALLOW_NETWORK="+registryHost+"/32", "GREENLIGHT_SANDBOX_ENV=PIP_INDEX_URL="+r.URL+"/open",
		"GREENLIGHT_SANDBOX_CA="+w.file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))))
	return r
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	parts := strings.Split(request.URL.Path, "/") // /AREA/NAME/FILE
	_, password, _ := request.BasicAuth()
	if len(parts) != 4 || parts[1] == "private" && password != registryPassword {
		http.Error(w, "who are you?", http.StatusUnauthorized)
		return
	}
	name := parts[2]
	if parts[3] == "" {
		w.Header().Set("Content-Type", "text/html")
		_, _ = fmt.Fprintf(w, `<a href="%s-1-py3-none-any.whl">wheel</a>`, name)
		return
	}
	r.downloads.Add(1)
	wheel, info := zip.NewWriter(w), name+"-1.dist-info/"
	for path, content := range map[string]string{
		name + ".py": "word = 'hello'\n", info + "RECORD": "", info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1\n",
		info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
	} {
		file, _ := wheel.Create(path)
		_, _ = io.WriteString(file, content)
	}
	_ = wheel.Close()
}
