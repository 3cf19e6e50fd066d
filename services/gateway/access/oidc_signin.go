package access

import (
	"context"
	"errors"
	"fmt"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// A Client is the review page as its identity provider knows it.
type Client struct {
	ID string
	// Secret is empty for a public client.
	Secret string
	// Scopes are asked for besides openid.
	Scopes []string
}

// An Authorization is one browser's round trip to the provider: the authorization code flow, with PKCE.
type Authorization struct{ RedirectURL, State, Nonce, Verifier string }

// AuthorizationURL is where a browser signs in.
func (i *Issuer) AuthorizationURL(ctx context.Context, trip Authorization) (string, error) {
	config, err := i.clientConfig(ctx, trip)
	if err != nil {
		return "", err
	}
	return config.AuthCodeURL(trip.State, oidc.Nonce(trip.Nonce), oauth2.S256ChallengeOption(trip.Verifier)), nil
}

// Exchange gives the ID token for the code that a browser has brought back. The token is not verified yet.
func (i *Issuer) Exchange(ctx context.Context, trip Authorization, code string) (string, error) {
	config, err := i.clientConfig(ctx, trip)
	if err != nil {
		return "", err
	}
	tokens, err := config.Exchange(oidc.ClientContext(ctx, issuerClient), code, oauth2.VerifierOption(trip.Verifier))
	if err != nil {
		return "", fmt.Errorf("the identity provider did not take the code: %.300v", err) //nolint:errorlint // it is cut short
	}
	raw, _ := tokens.Extra("id_token").(string)
	if raw == "" {
		return "", errors.New("the identity provider gave no ID token; its client must allow the scope openid")
	}
	return raw, nil
}

// VerifyIDToken gives the caller for a token that was made for the page, on the round trip with that nonce.
func (i *Issuer) VerifyIDToken(ctx context.Context, raw, nonce string) (Caller, error) {
	if i == nil || i.Client.ID == "" {
		return Caller{}, unauthenticated("this gateway signs nobody in by OIDC; its operator can give it --oidc-client-id")
	}
	token, err := i.parse(ctx, raw, i.Client.ID)
	if err != nil {
		return Caller{}, err
	}
	if token.Nonce != nonce {
		return Caller{}, unauthenticated("the OIDC token was made for another sign-in; try again")
	}
	return i.callerFor(token)
}

func (i *Issuer) clientConfig(ctx context.Context, trip Authorization) (*oauth2.Config, error) {
	provider, err := i.discover(ctx)
	if err != nil {
		return nil, err
	}
	return &oauth2.Config{
		ClientID:     i.Client.ID,
		ClientSecret: i.Client.Secret,
		Endpoint:     provider.Endpoint(),
		RedirectURL:  trip.RedirectURL,
		Scopes:       append([]string{oidc.ScopeOpenID}, i.Client.Scopes...),
	}, nil
}
