package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/model"
)

// examineModel tries the model that a run would use. name is empty if none is named.
func examineModel(ctx context.Context, a *app.App, name string, report reporter) {
	endpoint, err := a.Hosting.Endpoint()
	endpoint.Patience = 0
	endpoint.Timeout = min(endpoint.Timeout, 2*time.Minute)
	err = cmp.Or(err, endpoint.Check())
	client := host.ModelClient(endpoint)
	var listed *workerv1.Model
	if err == nil {
		listed, err = findModel(ctx, a, client, name)
	}
	calls := false
	if err == nil {
		// An endpoint that sends only keep-alives is never silent.
		probe, stop := context.WithTimeout(ctx, 2*cmp.Or(endpoint.Timeout, time.Minute))
		defer stop()
		calls, err = client.CallsTools(probe, listed.GetName())
		if probe.Err() != nil {
			err = fmt.Errorf("the model at %s began to answer, and did not finish in time", endpoint)
		}
	}
	report.check("endpoint", listed.GetName()+" answers at "+endpoint.String(), err)
	reportShutdown(listed, report)

	switch {
	case err != nil:
		err = errors.New("not tried, as the endpoint gave no reply")
	case !calls:
		err = fmt.Errorf("%s answered without calling the tool that it was told to; "+
			"choose a --model that can, and turn tool calling on in its server", listed.GetName())
	}
	report.check("tool calling", "the model called a tool", err)
}

// findModel gives what the endpoint lists of a model. With no name, it chooses one as a gateway would.
func findModel(ctx context.Context, a *app.App, client *model.Client, name string) (*workerv1.Model, error) {
	served, err := client.Models(ctx)
	if name == "" {
		if err != nil {
			return nil, err
		}
		name, err = a.Hosting.ChooseModel(served)
		if err != nil {
			return nil, err
		}
	}
	at := slices.IndexFunc(served, func(listed *workerv1.Model) bool { return listed.GetName() == name })
	if at < 0 { // many servers take names that they do not list
		return &workerv1.Model{Name: name}, nil
	}
	return served[at], nil
}

func reportShutdown(listed *workerv1.Model, report reporter) {
	date := listed.GetShutdownTime().AsTime().Format(time.DateOnly)
	switch {
	case listed.GetShutDown() && listed.GetShutdownTime() != nil:
		report.check("model", "", fmt.Errorf("%s was shut down on %s; choose another --model", listed.GetName(), date))
	case listed.GetShutDown():
		report.check("model", "", fmt.Errorf("%s is shut down; choose another --model", listed.GetName()))
	case listed.GetShutdownTime() != nil:
		detail := fmt.Sprintf("%s shuts down on %s; choose another --model before then", listed.GetName(), date)
		report(finding{Name: "model", OK: true, Warning: true, Detail: detail})
	}
}
