package api

import (
	"context"
	"slices"
	"sync"

	sessionv1 "github.com/greenlight/greenlight/gen/greenlight/session/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// Pages knows where the review page is.
type Pages struct {
	// URL is that of the installation's own page, if it has one.
	URL string

	mu sync.Mutex
	// offers are the pages that `greenlight open` serves on this machine now, oldest first.
	offers []*sessionv1.OfferPageRequest
}

// GetPage implements SessionService.
func (p *Pages) GetPage(ctx context.Context, _ *sessionv1.GetPageRequest) (*sessionv1.GetPageResponse, error) {
	return &sessionv1.GetPageResponse{Url: p.urlFor(access.CallerOf(ctx))}, nil
}

// OfferPage implements SessionService.
func (p *Pages) OfferPage(offer *sessionv1.OfferPageRequest, stream sessionv1.SessionService_OfferPageServer) error {
	if access.CallerOf(stream.Context()).Credential != pb.Credential_CREDENTIAL_SOCKET {
		return refusal.Precondition("a page is offered over the data folder's socket; on a server, use `greenlight serve --http ADDRESS`")
	}
	p.add(offer)
	defer p.remove(offer)
	if err := stream.Send(new(sessionv1.OfferPageResponse)); err != nil {
		return err
	}
	<-stream.Context().Done()
	return nil
}

func (p *Pages) add(offer *sessionv1.OfferPageRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.offers = append(p.offers, offer)
}

func (p *Pages) remove(offer *sessionv1.OfferPageRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.offers = slices.DeleteFunc(p.offers, func(other *sessionv1.OfferPageRequest) bool { return other == offer })
}

// urlFor is empty if there is no page that the caller can reach. An offered one is on loopback.
func (p *Pages) urlFor(caller access.Caller) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.URL != "" || len(p.offers) == 0 || caller.Credential != pb.Credential_CREDENTIAL_SOCKET {
		return p.URL
	}
	return p.offers[len(p.offers)-1].GetUrl()
}
