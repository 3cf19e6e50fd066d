package environment

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// key names a prepared sandbox, by all that shapes it but the image.
func (f Factory) key(files ...string) string {
	const layout = 2 // of what the guest keeps
	e := f.Environment
	return fmt.Sprintf("%d %q %q %q %q %q", layout, e.GetSetup(), sandbox.Variables(e.GetEnv()), e.GetWorkdir(), e.GetWorkspace(), files)
}

func (f Factory) source() string { return f.work.Run().GetSource().GetArchive().GetSha256() }

func (f Factory) changeDigest() string {
	digest := sha256.New()
	for _, change := range f.Files.Changes() {
		_, _ = fmt.Fprintf(digest, "%q %d %x\n", change.GetPath(), change.GetMode(), sha256.Sum256(change.GetContent()))
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// dependencies is the same for the commits of one repository that have the same manifests.
func (f Factory) dependencies() string {
	var text strings.Builder
	for _, name := range f.Files.Base.Paths() {
		if manifest.Is(name) {
			fmt.Fprintln(&text, name, f.Files.Base.Entry(name).CRC32)
		}
	}
	return f.work.Run().GetSource().GetOrigin() + "\n" + text.String()
}
