package app

import (
	"encoding/json"
	"fmt"
	"os"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// PrintJSON prints a message on standard output.
func PrintJSON(m proto.Message) error {
	data, err := protojson.MarshalOptions{Multiline: true, EmitDefaultValues: true}.Marshal(m)
	if err != nil {
		return err
	}
	_, err = fmt.Println(string(data))
	return err
}

// Report tells of something that was done, to a person and with --json to a script.
func (a *App) Report(text string, fields map[string]any) error {
	a.Stderr.Print(text)
	if a.JSON {
		return json.NewEncoder(os.Stdout).Encode(fields)
	}
	return nil
}

// Conclude sets the exit code, and prints for a script either the run or one plain line.
func (a *App) Conclude(run *pb.Run, line string) error {
	a.Code = ExitCode(run)
	if a.JSON {
		return PrintJSON(run)
	}
	if line != "" && !a.Stdout.Live {
		a.Stdout.Print(prose.Line(line))
	}
	return nil
}
