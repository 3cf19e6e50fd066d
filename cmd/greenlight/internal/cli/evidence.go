package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) evidenceCommand() *cobra.Command { return &cobra.Command{Use: "evidence"} }
