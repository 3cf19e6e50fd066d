package attest

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

const nameTheInstallation = "give the installation's --data-dir, or --server"

func printKey(ctx context.Context, a *app.App, output string) error {
	key, err := ownKey(ctx, a, nameTheInstallation)
	if err != nil {
		return err
	}
	if a.JSON && output == "-" {
		return app.PrintJSON(key)
	}
	err = app.SaveNew(output, func(w *os.File) error {
		_, err := io.WriteString(w, prose.Visible(keyFile(key)))
		return err
	})
	if err != nil || output == "-" {
		return err
	}
	return a.Report("Wrote "+prose.Line(output)+".", map[string]any{"file": output})
}

// keyFile joins all the keys that an installation trusts.
func keyFile(keys *pb.GetEvidenceKeyResponse) string {
	return keys.GetPublicKey() + strings.Join(keys.GetRetiredPublicKeys(), "")
}

func rotateKey(ctx context.Context, a *app.App, distrustOld bool) error {
	c, err := connectForKey(ctx, a, nameTheInstallation)
	if err != nil {
		return err
	}
	defer c.Close()
	response, err := c.RotateEvidenceKey(ctx, &pb.RotateEvidenceKeyRequest{DistrustOldKeys: distrustOld})
	if err != nil {
		return err
	}
	old := "Evidence from before still verifies."
	if distrustOld {
		old = "Evidence from before no longer verifies here; `greenlight evidence ID` writes it anew."
	}
	text := fmt.Sprintf("The key %s signs from now on. %s\nGive readers the new output of `greenlight evidence --public-key`.",
		prose.Line(response.GetKeyId()), old)
	return a.Report(text, map[string]any{"keyId": response.GetKeyId()})
}

// ownKey asks this installation for its public keys.
func ownKey(ctx context.Context, a *app.App, advice string) (*pb.GetEvidenceKeyResponse, error) {
	c, err := connectForKey(ctx, a, advice)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.GetEvidenceKey(ctx, &pb.GetEvidenceKeyRequest{})
}

// connectForKey creates no installation, as the key of a new one has signed nothing. advice is for when there is none.
func connectForKey(ctx context.Context, a *app.App, advice string) (*client.Client, error) {
	if err := a.CheckStored(); err != nil {
		return nil, fmt.Errorf("%w, so there is no key; %s", err, advice)
	}
	return a.Connect(ctx, app.NoWorkers)
}
