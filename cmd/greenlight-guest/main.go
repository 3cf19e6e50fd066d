// Command greenlight-guest is the first process of a sandbox. The executor starts it.
package main

import (
	"fmt"
	"os"

	"github.com/greenlight/greenlight/services/executor/guest"
)

func main() {
	if err := guest.Main(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "greenlight-guest:", err)
		os.Exit(1)
	}
}
