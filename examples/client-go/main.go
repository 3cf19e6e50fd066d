// Command client-go runs a task on a gateway, and asks at each gate.
//
//	GREENLIGHT_SERVER=127.0.0.1:7433 GREENLIGHT_TOKEN=… go run ./examples/client-go GIT_URL "Fix the failing tests"
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("give a git URL and a task")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(repo, task string) error {
	// For a gateway with TLS, use credentials.NewTLS(nil).
	conn, err := grpc.NewClient(os.Getenv("GREENLIGHT_SERVER"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	api := pb.NewRunServiceClient(conn)
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+os.Getenv("GREENLIGHT_TOKEN"))

	created, err := api.CreateRun(ctx, &pb.CreateRunRequest{
		Spec:   &pb.RunSpec{Task: task},
		Source: &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: repo}},
	})
	if err != nil {
		return err
	}
	// After UNAVAILABLE, a lasting client would watch again from the last event's cursor.
	events, err := api.WatchRun(ctx, &pb.WatchRunRequest{RunId: created.GetRun().GetId()})
	for keyboard := bufio.NewScanner(os.Stdin); err == nil; {
		var event *pb.WatchRunResponse
		event, err = events.Recv()
		switch run := event.GetRun(); {
		case run.GetApproval() != nil:
			fmt.Printf("%s\nApprove? [y/N] ", strings.Join(run.GetApproval().GetText(), "\n"))
			if keyboard.Scan(); strings.TrimSpace(keyboard.Text()) == "y" {
				_, err = api.Approve(ctx, &pb.ApproveRequest{RunId: run.GetId(), ApprovalId: run.GetApproval().GetId()})
			} else {
				_, err = api.Reject(ctx, &pb.RejectRequest{RunId: run.GetId(), ApprovalId: run.GetApproval().GetId()})
			}
		case run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED:
			fmt.Println("Done. In a clone, run: greenlight fetch", run.GetId())
			return nil
		case run.GetReason() != "":
			return fmt.Errorf("%s: %q", run.GetState(), run.GetReason())
		}
	}
	return err
}
