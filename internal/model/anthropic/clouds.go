package anthropic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/anthropics/anthropic-sdk-go/bedrock"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/anthropics/anthropic-sdk-go/vertex"
	"github.com/aws/aws-sdk-go-v2/config"
	"golang.org/x/oauth2/google"

	"github.com/greenlight/greenlight/internal/model"
)

var errNoList = errors.New("this cloud gives no list of its models")

// cloudOption finds the cloud's credentials where its own tools do. They renew themselves, so they are found once.
func (p *Provider) cloudOption(ctx context.Context) (option.RequestOption, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cloud != nil {
		return p.cloud, nil
	}
	find := bedrockOption
	if p.endpoint.API == model.Vertex {
		find = vertexOption
	}
	var err error
	p.cloud, err = find(context.WithoutCancel(ctx)) // the credentials keep the context
	return p.cloud, err
}

func bedrockOption(ctx context.Context) (option.RequestOption, error) {
	settings, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, fmt.Errorf("check the AWS settings: %w", err)
	}
	if settings.Region == "" {
		return nil, errors.New("set AWS_REGION")
	}
	return bedrock.WithConfig(settings), nil
}

func vertexOption(ctx context.Context) (option.RequestOption, error) {
	credentials, err := google.FindDefaultCredentials(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return nil, fmt.Errorf("set GOOGLE_APPLICATION_CREDENTIALS: %w", err)
	}
	project := cmp.Or(os.Getenv("ANTHROPIC_VERTEX_PROJECT_ID"), credentials.ProjectID)
	if project == "" {
		return nil, errors.New("set ANTHROPIC_VERTEX_PROJECT_ID")
	}
	return vertex.WithCredentials(ctx, cmp.Or(os.Getenv("CLOUD_ML_REGION"), "global"), project, credentials), nil
}

// explain blames a cloud's credentials for a request that the SDK did not send, unless the network failed while it renewed them.
func (p *Provider) explain(err error) error {
	_, answered := errors.AsType[*model.Error](err)
	_, offline := errors.AsType[*net.OpError](err)
	if answered || offline || p.endpoint.API == model.Messages {
		return err
	}
	return p.endpoint.Unconfigured(fmt.Errorf("%w (check %s)", err, p.endpoint.KeySetting()))
}
