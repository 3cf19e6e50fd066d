package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
)

func (a *app) initCommand() *cobra.Command {
	var dir string
	spec := &pb.RunSpec{Environment: &pb.Environment{}}
	command := &cobra.Command{Use: "init", Short: "Write a greenlight.yaml with the detected image, setup and checks", Args: cobra.NoArgs}
	command.RunE = func(command *cobra.Command, _ []string) error {
		root, err := source.Root(command.Context(), dir)
		if err != nil {
			return err
		}
		name := filepath.Join(root, source.ConfigName)
		if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			return cmp.Or(err, fmt.Errorf("%s already exists; edit it, or remove it and run this again", name))
		}
		file, err := os.CreateTemp("", "greenlight-source-")
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		if err := errors.Join(source.Folder(command.Context(), root, source.Options{}, file), file.Close()); err != nil {
			return err
		}
		archive, err := tree.OpenArchive(file.Name())
		if err != nil {
			return err
		}
		defer archive.Close()
		if err := project.Complete(spec, archive); err != nil {
			return err
		}
		content := project.Write(spec)
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			return err
		}
		a.stderr.Print("Wrote "+runs.Line(name)+":", "")
		if a.stderr.Print(runs.Indented("  ", content)...); a.json {
			return printJSON(spec)
		}
		return nil
	}
	command.Flags().StringVar(&dir, "repo", ".", "the repository's `folder`")
	command.Flags().StringVar(&spec.Environment.Image, "image", "", "the image's `name`, in place of a detected one")
	command.Flags().StringVar(&spec.Environment.Setup, "setup", "", "the setup `command`, in place of a detected one")
	command.Flags().StringArrayVar(&spec.Checks, "check", nil, "a check's `command`, in place of a detected one; repeatable")
	return command
}
