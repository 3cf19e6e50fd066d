package host

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// ErrHeld means that another process has the data folder.
var ErrHeld = errors.New("another greenlight holds the data folder")

// A Card tells other processes who holds a data folder, and how to reach it.
type Card struct {
	PID    int    `json:"pid"`
	Socket string `json:"socket"`
	// Lasting is set for `serve`, which outlives any one run.
	Lasting bool `json:"lasting"`
	// Endpoint is empty if the holder calls no model.
	Endpoint string `json:"endpoint"`
	// NoModel is set if it works on the runs that call no model, and on no others.
	NoModel bool `json:"no_model"`
	// KeyHash is enough to tell two keys apart, and no more.
	KeyHash string `json:"key_hash"`
	// KeySetting names where the key comes from.
	KeySetting string `json:"-"`
	DockerHost string `json:"docker_host"`
	// Sandboxes are the back ends that it offers.
	Sandboxes []pb.Sandbox `json:"sandboxes"`
	// Flags are hashes of the values of the host's flags.
	Flags map[string]string `json:"flags"`
}

// RunsChecks reports whether the holder has an executor.
func (c Card) RunsChecks() bool { return c.NoModel || c.Endpoint != "" }

// Describe makes the card of a host with this configuration, less its socket.
func (c Config) Describe() Card {
	card := Card{
		PID:        os.Getpid(),
		Lasting:    c.Listen != "",
		NoModel:    c.NoModel,
		DockerHost: os.Getenv("DOCKER_HOST"),
		Sandboxes:  c.Gateway.Sandboxes,
		Flags:      map[string]string{},
	}
	for name, value := range c.Flags {
		card.Flags[name] = fmt.Sprintf("%.4x", sha256.Sum256([]byte(value)))
	}
	if slices.Contains(c.Services, bus.Planner) {
		card.Endpoint = c.Endpoint.String()
		card.KeySetting = c.Endpoint.KeySetting()
		// A file's key can change, so the flag that names the file is compared instead.
		if c.Endpoint.KeyFile == nil {
			card.KeyHash = fmt.Sprintf("%.2x", sha256.Sum256([]byte(c.Endpoint.APIKey)))
		}
	}
	return card
}

const cardName, storeName = "host.json", "nats"

// InUse reports whether a data folder has a store of its own, or a gateway that holds it.
func InUse(dir string) bool {
	_, noStore := os.Stat(filepath.Join(dir, storeName))
	_, noHolder := os.Stat(filepath.Join(dir, cardName))
	return noStore == nil || noHolder == nil
}

// Join connects to the process that holds a data folder.
func Join(ctx context.Context, dir string) (net.Conn, Card, error) {
	var card Card
	data, err := os.ReadFile(filepath.Join(dir, cardName))
	if err != nil {
		return nil, card, err
	}
	if err := json.Unmarshal(data, &card); err != nil {
		return nil, card, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", card.Socket)
	return conn, card, err
}

// MakeFolder creates a data folder, private and ignored by any repository around it.
func MakeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot use the data folder (choose another with --data-dir): %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) > 0 {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
}

// A folder is a data folder that this process holds. Two embedded servers on
// one folder would both acknowledge writes, so the lock lasts as long as the host.
type folder struct {
	dir  string
	lock *flock.Flock
	// temp holds the socket when the folder's path is too long for one.
	temp string
}

func hold(dir string) (*folder, error) {
	lock := flock.New(filepath.Join(dir, "lock"))
	held, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot use the data folder (choose another with --data-dir): %w", err)
	}
	if !held {
		return nil, fmt.Errorf("%w %s; stop it, or choose another --data-dir", ErrHeld, dir)
	}
	return &folder{dir: dir, lock: lock}, nil
}

func (f *folder) listen(ctx context.Context, card Card) (_ net.Listener, err error) {
	const socketName, longestPath = "greenlight.sock", 100
	card.Socket = filepath.Join(f.dir, socketName)
	if len(card.Socket) > longestPath {
		f.temp, err = os.MkdirTemp("/tmp", "greenlight-")
		if err != nil {
			return nil, err
		}
		card.Socket = filepath.Join(f.temp, socketName)
	}
	_ = os.Remove(card.Socket) // left by a host that was killed
	// Before the socket, so that whoever connects has read this host's card.
	data, err := json.Marshal(card)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(f.dir, cardName), data, 0o600); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", card.Socket)
	if err != nil {
		return nil, err
	}
	return listener, os.Chmod(card.Socket, 0o600)
}

func (f *folder) release() {
	_ = os.Remove(filepath.Join(f.dir, cardName))
	_ = os.RemoveAll(f.temp)
	_ = f.lock.Close()
}
