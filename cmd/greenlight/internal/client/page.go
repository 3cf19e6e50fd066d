package client

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/retry"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	sessionv1 "github.com/greenlight/greenlight/gen/greenlight/session/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway"
)

const (
	// runLinkTimeout is how long a gate waits to learn of a page.
	runLinkTimeout = 2 * time.Second
	// offerPause is the wait before a page is offered to the data folder's next holder.
	offerPause = 100 * time.Millisecond
)

func (c *Client) sessions() sessionv1.SessionServiceClient {
	return sessionv1.NewSessionServiceClient(c.conn)
}

// PageURL is where the review page is, or empty if there is none.
func (c *Client) PageURL(ctx context.Context) (string, error) {
	page, err := c.sessions().GetPage(ctx, new(sessionv1.GetPageRequest))
	if status.Code(err) == codes.Unimplemented {
		return "", errors.New("the gateway is of a release that has no review page; upgrade it")
	}
	return page.GetUrl(), err
}

// RunLink is a run's place on the review page. It is empty if there is no page, or the gateway does not say at once.
func (c *Client) RunLink(ctx context.Context, id string) string {
	ctx, stop := context.WithTimeout(ctx, runLinkTimeout)
	defer stop()
	page, _ := c.sessions().GetPage(ctx, new(sessionv1.GetPageRequest), retry.Disable())
	if page.GetUrl() == "" {
		return ""
	}
	return gateway.RunURL(page.GetUrl(), id)
}

// SignInLink makes a link that signs one browser in, and lands on a run or, with no id, on the inbox.
func (c *Client) SignInLink(ctx context.Context, id string) (*sessionv1.CreateLinkResponse, error) {
	return c.sessions().CreateLink(ctx, &sessionv1.CreateLinkRequest{LandingRun: id})
}

// ServePage serves the review page on loopback until ctx ends.
// It calls announced with the page's address each time that a holder of the data folder has heard of it.
func (c *Client) ServePage(ctx context.Context, announced func(address string) error) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := "http://" + listener.Addr().String()
	group, serving := errgroup.WithContext(ctx)
	group.Go(func() error { return gateway.ServePrivatePage(serving, listener, c.conn) })
	group.Go(func() error { return c.offerPage(serving, address, announced) })
	return group.Wait()
}

// offerPage tells each holder of the data folder in turn of a page that this process serves, until ctx ends.
// The open call also makes this process take over from a holder that leaves.
func (c *Client) offerPage(ctx context.Context, url string, announced func(string) error) error {
	for {
		err := c.offerOnce(ctx, url, announced)
		if !IsTransient(err) && !errors.Is(err, io.EOF) {
			return err
		}
		if err := errors.Join(c.Failed(), bus.Sleep(ctx, offerPause)); err != nil {
			return err
		}
	}
}

func (c *Client) offerOnce(ctx context.Context, url string, announced func(string) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stream, err := c.sessions().OfferPage(ctx, &sessionv1.OfferPageRequest{Url: url})
	if err != nil {
		return err
	}
	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
		if err := announced(url); err != nil {
			return err
		}
	}
}
