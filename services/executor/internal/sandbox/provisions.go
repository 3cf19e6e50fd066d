package sandbox

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"software.sslmate.com/src/go-pkcs12"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Provisions are what the operator gives every sandbox.
type Provisions struct {
	// Env is NAME=value for every command, such as the address of a mirror.
	Env []string
	// Files are contents by absolute path, such as Maven's settings. Only containers get them.
	Files map[string][]byte
	// Certificates, if any, are trusted in place of the image's.
	Certificates []*x509.Certificate
}

// EnvFor gives the variables of every command in an environment. Its own come last, and so win.
func (p Provisions) EnvFor(environment *pb.Environment) []string {
	return slices.Concat(p.Env, Variables(environment.GetEnv()))
}

// bundleVariables are those by which programs are told of a bundle of certificates.
var bundleVariables = []string{
	"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO",
}

// Trust puts the certificates in each form that package managers read. It gives
// the files to write, which are below dir, and the variables that point to them.
func (p Provisions) Trust(dir string) (files map[string][]byte, env []string, err error) {
	if len(p.Certificates) == 0 {
		return nil, nil, nil
	}
	bundle, store, apt := dir+"/ca.pem", dir+"/ca.p12", dir+"/apt.conf"
	files = map[string][]byte{apt: fmt.Appendf(nil, "Acquire::https::CAInfo %q;\n", bundle)}
	var entries []pkcs12.TrustStoreEntry
	for i, certificate := range p.Certificates {
		files[bundle] = append(files[bundle], pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
		entries = append(entries, pkcs12.TrustStoreEntry{Cert: certificate, FriendlyName: strconv.Itoa(i)})
	}
	for _, name := range bundleVariables {
		env = append(env, name+"="+bundle)
	}
	files[store], err = pkcs12.Passwordless.EncodeTrustStoreEntries(entries, "")
	return files, append(env, "APT_CONFIG="+apt, javaOptions+" -Djavax.net.ssl.trustStore="+store), err
}

const javaOptions = "JAVA_TOOL_OPTIONS=$JAVA_TOOL_OPTIONS"

// ProxyEnv points programs at a proxy, for all hosts but the loopback and those given.
func ProxyEnv(address string, direct ...string) (env []string) {
	direct = append([]string{"localhost", "127.0.0.1", "0.0.0.0", "::1"}, direct...)
	variables := []struct{ name, value string }{
		{"http_proxy", "http://" + address},
		{"https_proxy", "http://" + address},
		{"no_proxy", strings.Join(direct, ",")},
	}
	for _, variable := range variables {
		env = append(env, variable.name+"="+variable.value, strings.ToUpper(variable.name)+"="+variable.value)
	}
	// Java, Maven 3.9 and Yarn 2 each need their own setting.
	host, port, _ := net.SplitHostPort(address)
	java := fmt.Sprintf("%s -Dhttp.proxyHost=%s -Dhttp.proxyPort=%s -Dhttps.proxyHost=%[2]s -Dhttps.proxyPort=%[3]s"+
		" -Daether.connector.http.useSystemProperties=true", javaOptions, host, port)
	return append(env, "YARN_HTTP_PROXY=http://"+address, "YARN_HTTPS_PROXY=http://"+address, java)
}
