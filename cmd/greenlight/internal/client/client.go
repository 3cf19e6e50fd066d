// Package client is the command line's connection to a gateway.
package client

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A Client is a connection to a gateway: a remote one, that of the process
// that holds the data folder, or this process's own.
type Client struct {
	pb.RunServiceClient
	pb.AdminServiceClient
	conn *grpc.ClientConn
	// local is nil with --server.
	local *local
	// found is what Find last read.
	found *pb.GetRunResponse
}

// Close ends the connection, and stops the services that this process hosts.
func (c *Client) Close() {
	_ = c.conn.Close()
	if c.local != nil {
		c.local.stop()
	}
}

// Find reads the run that a person named: by its id, the start of that, or its branch's default name.
func (c *Client) Find(ctx context.Context, name string) (*pb.Run, error) {
	const idLength = 12
	id := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "greenlight/"))
	missing := fmt.Errorf("there is no run %q; `greenlight list` shows them", name)
	if len(id) != idLength {
		listed, err := c.ListRuns(ctx, &pb.ListRunsRequest{IdPrefix: id, PageSize: 2})
		if err != nil {
			return nil, err
		}
		matches := listed.GetRuns()
		if len(matches) == 0 || id == "" {
			return nil, missing
		}
		if len(matches) > 1 {
			return nil, fmt.Errorf("%q starts both %s and %s; give more of the id, as `greenlight list` shows it",
				name, matches[0].GetId(), matches[1].GetId())
		}
		id = matches[0].GetId()
	}
	response, err := c.GetRun(ctx, &pb.GetRunRequest{RunId: id})
	if code := status.Code(err); code == codes.NotFound || code == codes.InvalidArgument {
		return nil, missing
	}
	c.found = response
	return response.GetRun(), err
}

// List reads pages until it has limit runs, or with zero all.
func (c *Client) List(ctx context.Context, request *pb.ListRunsRequest, limit uint32) (*pb.ListRunsResponse, error) {
	all := new(pb.ListRunsResponse)
	const maxPageSize = 1000
	for {
		request.PageSize = maxPageSize
		request.PageToken = all.GetNextPageToken()
		if limit > 0 {
			request.PageSize = min(maxPageSize, limit-uint32(len(all.GetRuns())))
		}
		page, err := c.ListRuns(ctx, request)
		if err != nil {
			return nil, err
		}
		all.Runs = append(all.Runs, page.GetRuns()...)
		all.NextPageToken = page.GetNextPageToken()

		enough := limit > 0 && len(all.GetRuns()) >= int(limit)
		if enough || all.GetNextPageToken() == "" {
			return all, nil
		}
	}
}

// Found is the response in which Find last read a run.
func (c *Client) Found() *pb.GetRunResponse { return c.found }

// Conn is the connection, for the gateway's other services.
func (c *Client) Conn() grpc.ClientConnInterface { return c.conn }
