package ui

import (
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// Tokens shows one line for each token.
func (s *Screen) Tokens(tokens []*pb.Token) {
	rows := [][]string{{"ID", "NAME", "TENANT", "ROLES", "EXPIRES", "MADE BY"}}
	for _, token := range tokens {
		var roles []string
		for _, role := range token.GetRoles() {
			roles = append(roles, access.RoleName(role))
		}
		expires := "never"
		if token.GetExpireTime() != nil {
			expires = token.GetExpireTime().AsTime().Local().Format("2006-01-02 15:04")
		}
		rows = append(rows, []string{
			prose.Line(token.GetId()), prose.Line(token.GetName()), prose.Line(token.GetTenant()),
			strings.Join(roles, ","), expires, prose.Line(token.GetCreator()),
		})
	}
	s.Print(columns(rows)...)
}
