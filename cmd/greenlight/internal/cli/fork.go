package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) forkCommand() *cobra.Command { return &cobra.Command{Use: "fork"} }
