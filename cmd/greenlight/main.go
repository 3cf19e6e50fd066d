// Command greenlight is the client and the server of the Greenlight coding agent.
package main

import (
	"os"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli"
)

// version is set by the linker.
var version = "dev"

func main() { os.Exit(cli.Main(version)) }
