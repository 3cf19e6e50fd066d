package operator

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/services/executor"
)

// sandboxFlags bound each sandbox, and say what an executor puts in it.
type sandboxFlags struct {
	// Runtime is the containers'.
	Runtime string

	slots        int
	baselineWait time.Duration

	cpus         float64
	memory, disk string
	processes    int64
	unlimited    bool

	networks     []string
	setupNetwork string

	sandboxCA                         string
	sandboxEnv, sandboxFiles, secrets []string
}

func (s *sandboxFlags) define(flags *pflag.FlagSet) {
	flags.IntVar(&s.slots, "slots", 4, "the `number` of sandboxes that one executor runs at once")
	flags.Float64Var(&s.cpus, "cpus", 4, "the `number` of CPUs for each container")
	flags.StringVar(&s.memory, "memory", "4g", "the `size` of each container's memory")
	flags.StringVar(&s.disk, "disk", "20g", "the `size` that each container may write; 0 is no limit")
	flags.StringVar(&s.Runtime, "runtime", "", "the `name` of the containers' runtime, such as runsc for gVisor, or the pods' runtime class")
	flags.Int64Var(&s.processes, "processes", 4096, "the `number` of processes and threads for each container")
	flags.BoolVar(&s.unlimited, "allow-unlimited", false, "use an engine even if it cannot apply --memory or --processes")
	flags.DurationVar(&s.baselineWait, "baseline-wait", 30*time.Second, "how long the baseline may hold up a plan; 0 waits for all of it")
	flags.StringSliceVar(&s.networks, "allow-network", nil, "a private `range`, such as a mirror's, that sandboxes may reach")
	flags.StringVar(&s.sandboxCA, "sandbox-ca", "", "a `file` of certificates that sandboxes trust, in place of their own")
	flags.StringArrayVar(&s.sandboxEnv, "sandbox-env", nil, "`NAME=VALUE` for every command, such as a mirror's address; repeatable")
	flags.StringSliceVar(&s.sandboxFiles, "sandbox-file", nil, "`PATH=FILE`: put a file, such as Maven's settings, in every container")
	flags.StringSliceVar(&s.secrets, "setup-secret", nil, "`NAME[=FILE]`: a variable for setup alone, from this environment or a file")
	flags.StringVar(&s.setupNetwork, "setup-network", "",
		"the `name` of a Docker network for setup, for installers that ignore proxies; no rule on hosts applies there")
}

// The least that a container can work with.
const (
	minMemory    = 32 << 20
	minProcesses = 32
)

// ContainerLimits are those that the flags give.
func (s *sandboxFlags) ContainerLimits() (executor.Limits, error) {
	var config host.Config
	err := s.readLimits(&config)
	return config.Limits, err
}

func (s *sandboxFlags) readLimits(config *host.Config) (err error) {
	config.Limits = executor.Limits{CPUs: s.cpus, Processes: s.processes, Optional: s.unlimited}
	config.Limits.Memory, err = units.RAMInBytes(s.memory)
	if err != nil || config.Limits.Memory < minMemory {
		return errors.New("--memory must be a size of at least 32m, such as 512m or 4g")
	}
	config.Limits.Disk, err = units.RAMInBytes(s.disk)
	if err != nil {
		return errors.New("--disk must be a size such as 20g, or 0 for no limit")
	}
	if s.slots < 1 || !(s.cpus > 0) || s.processes < minProcesses {
		return errors.New("--slots and --cpus must be above 0, and --processes at least 32")
	}
	for _, text := range s.networks {
		network, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("--allow-network %q is not a range such as 10.1.0.0/16; one address ends in /32", text)
		}
		config.Networks = append(config.Networks, network)
	}
	return nil
}

func (s *sandboxFlags) readProvisions(config *host.Config) (err error) {
	if _, err := project.Variables(s.sandboxEnv); err != nil {
		return fmt.Errorf("--sandbox-env: %w", err)
	}
	config.Provisions = executor.Provisions{Env: s.sandboxEnv, Files: map[string][]byte{}}
	for _, text := range s.sandboxFiles {
		inside, name, _ := strings.Cut(text, "=")
		if !path.IsAbs(inside) || name == "" {
			return fmt.Errorf("--sandbox-file %q is not PATH=FILE, such as /root/.m2/settings.xml=settings.xml", text)
		}
		config.Provisions.Files[path.Clean(inside)], err = os.ReadFile(name)
		if err != nil {
			return fmt.Errorf("--sandbox-file: %w", err)
		}
	}
	if s.sandboxCA == "" {
		return nil
	}
	bundle, err := option.ReadText(s.sandboxCA)
	if err != nil {
		return fmt.Errorf("--sandbox-ca: %w", err)
	}
	config.Provisions.Certificates = parseCertificates(bundle)
	if len(config.Provisions.Certificates) == 0 {
		return fmt.Errorf("--sandbox-ca: %s holds no certificate in PEM form", s.sandboxCA)
	}
	return nil
}

// parseCertificates skips the PEM blocks that are not certificates.
func parseCertificates(text []byte) []*x509.Certificate {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// The bounds of a setup secret, in bytes. A shorter one would be found everywhere.
const (
	minSecretSize = 8
	maxSecretSize = 64 << 10
)

func (s *sandboxFlags) readSecrets(config *host.Config) error {
	config.Secrets = map[string]string{}
	for _, text := range s.secrets {
		name, file, inFile := strings.Cut(text, "=")
		secret := os.Getenv(name)
		if inFile {
			content, err := option.ReadText(file)
			if err != nil { // the file is not named, as its name may be the secret itself
				return fmt.Errorf("--setup-secret %s: its file cannot be read; give NAME=FILE, or NAME of a variable", name)
			}
			secret = string(content)
		}
		config.Secrets[name] = strings.TrimSpace(secret)
		if len(config.Secrets[name]) < minSecretSize || len(secret) > maxSecretSize {
			return fmt.Errorf("--setup-secret %s is not set, or is not from 8 bytes to 64 KiB long", name)
		}
	}
	return nil
}
