package operate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// TokenCommand makes `greenlight token`.
func TokenCommand(a *app.App) *cobra.Command {
	command := &cobra.Command{Use: "token", Short: "Make, list and revoke bearer tokens", Args: cobra.NoArgs}
	command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	list := &cobra.Command{Use: "list", Short: "List the tokens", Args: cobra.NoArgs}
	list.RunE = a.WithClient(func(ctx context.Context, c *client.Client, _ []string) error {
		response, err := c.ListTokens(ctx, &pb.ListTokensRequest{})
		if err != nil {
			return err
		}
		return showTokens(a, response, response.GetTokens()...)
	})
	revoke := &cobra.Command{Use: "revoke ID", Short: "End a token at once", Args: cobra.ExactArgs(1)}
	revoke.RunE = a.WithClient(func(ctx context.Context, c *client.Client, args []string) error {
		id := args[0]
		if access.IsStored(id) { // the whole token was given, and its second part is the id
			id = strings.Split(id, "_")[1]
		}
		response, err := c.RevokeToken(ctx, &pb.RevokeTokenRequest{TokenId: id})
		if err != nil {
			return err
		}
		a.Stderr.Print("Revoked:")
		return showTokens(a, response, response.GetToken())
	})
	command.AddCommand(createTokenCommand(a), list, revoke)
	return command
}

func createTokenCommand(a *app.App) *cobra.Command {
	var (
		request  pb.CreateTokenRequest
		roles    []string
		lifetime time.Duration
	)
	command := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Make a token for a person or a program, and print it",
		Args:  cobra.ExactArgs(1),
	}
	command.RunE = a.WithClient(func(ctx context.Context, c *client.Client, args []string) error {
		request.Name = args[0]
		request.Lifetime = durationpb.New(lifetime)
		if len(roles) == 0 {
			return errors.New("say what the token may do: --role viewer, submitter, approver or admin")
		}
		for _, name := range roles {
			role, err := access.ParseRole(name)
			if err != nil {
				return err
			}
			if !slices.Contains(request.GetRoles(), role) {
				request.Roles = append(request.Roles, role)
			}
		}
		response, err := c.CreateToken(ctx, &request)
		if err != nil {
			return err
		}
		a.Stderr.Print("Token " + response.GetToken().GetId() + " is shown only this once.")
		if a.JSON {
			return app.PrintJSON(response)
		}
		a.Stdout.Print(prose.Line(response.GetSecret()))
		return nil
	})
	command.Flags().StringSliceVar(&roles, "role", nil, "a `role`: viewer, submitter, approver or admin; repeatable")
	command.Flags().StringVar(&request.Tenant, "tenant", "", "its tenant's `name` (default: yours)")
	command.Flags().DurationVar(&lifetime, "lifetime", 0, "how long it is good for, such as 720h (default: for ever)")
	option.TypedOnly(command.Flags(), "role")
	return command
}

func showTokens(a *app.App, response proto.Message, tokens ...*pb.Token) error {
	if a.JSON {
		return app.PrintJSON(response)
	}
	a.Stdout.Tokens(tokens)
	return nil
}
