package attest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/executor"
)

// chooseImages puts in a spec the images that the attested checks ran on.
// The sandbox is this user's choice, whatever the run's was.
func (r *recheck) chooseImages(ctx context.Context, run *pb.Run, spec *pb.RunSpec) (err error) {
	environment := spec.GetEnvironment()
	wasLocal := environment.GetSandbox() == pb.Sandbox_SANDBOX_LOCAL
	checks := run.GetVerdict().GetChecks()
	engine := new(executor.Docker)
	defer engine.Close()
	environment.Sandbox = cmp.Or(r.Backend(), pb.Sandbox_SANDBOX_DOCKER)
	switch {
	case environment.GetSandbox() == pb.Sandbox_SANDBOX_LOCAL:
		environment.Image, environment.Dockerfile = "", ""
		if !wasLocal {
			r.caveat("the checks run on this machine, not on the attested image")
		}
		return nil
	case r.image != "":
		environment.Image, environment.Dockerfile = r.image, ""
		r.caveat("the checks run on %s, which --image chose", r.image)
	case wasLocal:
		return errors.New("the run's checks ran with no container, so no image is attested; " +
			"name one with --image, or on a disposable machine give --sandbox local")
	case environment.GetDockerfile() != "" && !r.unpinned:
		return fmt.Errorf("the attested image was built from %s, and a build cannot be had by its digest; "+
			"build it anew with --unpinned, or name another with --image", environment.GetDockerfile())
	case environment.GetDockerfile() != "":
		r.caveat("the image is built anew from %s", environment.GetDockerfile())
	default:
		environment.Image, err = r.pin(ctx, engine, environment.GetImage(), run.GetBaseline().GetBaseImage())
		if err != nil {
			return err
		}
	}
	// A plan may have named another image, or the name have moved since the baseline.
	later := runs.Environment(run).GetImage()
	moved := !sameImage(checks.GetBaseImage(), run.GetBaseline().GetBaseImage())
	if r.image == "" && later != "" && (moved || later != run.GetSpec().GetEnvironment().GetImage()) {
		spec.Verification.Image, err = r.pin(ctx, engine, later, checks.GetBaseImage())
		if err != nil {
			return err
		}
	}
	for i, service := range environment.GetServices() {
		var digest *pb.ImageDigest
		if i < len(checks.GetServiceImages()) {
			digest = checks.GetServiceImages()[i]
		}
		service.Image, err = r.pin(ctx, engine, service.GetImage(), digest)
		if err != nil {
			return err
		}
	}
	return nil
}

// pin gives a name for the very image that another name stood for in the run.
func (r *recheck) pin(ctx context.Context, engine *executor.Docker, name string, digest *pb.ImageDigest) (string, error) {
	why := "the run recorded no digest for " + name + "; "
	if digest.GetId() != "" {
		pinned, err := engine.Locate(ctx, digest)
		if pinned != "" || err != nil {
			return pinned, err
		}
		if r.canPull(ctx, engine, digest) {
			return digest.GetReference(), nil
		}
		why = fmt.Sprintf("the attested image %s came from no registry that has it now, and this engine has no tag for %s; "+
			"give it one with `docker tag`, bring it with `docker load`, or ", name, digest.GetId())
	}
	if !r.unpinned {
		return "", errors.New(why + "take whatever has that name now with --unpinned")
	}
	r.caveat("%s is taken by its name, not by an attested digest", name)
	return name, nil
}

// canPull reports whether to take an image from a registry. Only a pull shows whether an unconfirmed reference is real.
// --unpinned does not wait for one.
func (r *recheck) canPull(ctx context.Context, engine *executor.Docker, digest *pb.ImageDigest) bool {
	switch {
	case digest.GetReference() == "":
		return false
	case !digest.GetReferenceUnconfirmed():
		return true
	case r.unpinned:
		return false
	case r.dryRun:
		return true
	}
	progress := func(text string, transient bool) {
		if !transient {
			r.Stderr.Print(prose.Line(text))
		}
	}
	return engine.Pull(ctx, digest.GetReference(), progress) == nil
}

// sameImage goes by content where that was recorded, as an image's id differs between kinds of engine.
func sameImage(a, b *pb.ImageDigest) bool {
	return a.GetId() == b.GetId() || a.GetContent() != "" && a.GetContent() == b.GetContent()
}
