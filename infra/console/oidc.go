package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
)

const (
	oidcStartPath = "/sign-in/oidc"
	// OIDCCallbackPath is the path of the redirect URI that is registered with the provider.
	OIDCCallbackPath = "/sign-in/callback"
	// signInCookiePrefix is followed by the state, so that tabs can sign in concurrently.
	signInCookiePrefix = "tadka_sign_in_"
	signInTimeout      = 10 * time.Minute
	providerTimeout    = 20 * time.Second
	// maxReturnAddressBytes keeps the sign-in cookie within the 4,096 bytes that browsers store.
	maxReturnAddressBytes = 1000
)

// oidcClient is the console as a client of the provider, for one request.
type oidcClient struct {
	provider   *oidc.Provider
	config     oauth2.Config
	settings   recipe.OIDCSettings
	usesGroups bool
}

// newOIDCClient fetches the provider's discovery document.
func (c *console) newOIDCClient(ctx context.Context, r *http.Request) (*oidcClient, error) {
	settings := c.getSettings()
	if !settings.HasOIDC() {
		return nil, errors.New("console.oidc is not set")
	}
	secret, err := c.Secrets.Reveal(ctx, settings.OIDC.ClientSecret)
	if err != nil {
		return nil, fmt.Errorf("console.oidc.client_secret: %w", err)
	}
	provider, err := oidc.NewProvider(ctx, settings.OIDC.Issuer)
	if err != nil {
		return nil, fmt.Errorf("the discovery of console.oidc.issuer failed: %w", err)
	}
	var discovery struct {
		Scopes []string `json:"scopes_supported"`
	}
	if err := provider.Claims(&discovery); err != nil {
		return nil, fmt.Errorf("invalid discovery document: %w", err)
	}
	usesGroups := slices.ContainsFunc(settings.Roles.ListAll(), func(rule string) bool { return strings.HasPrefix(rule, recipe.GroupRulePrefix) })
	scopes := []string{oidc.ScopeOpenID}
	switch {
	case len(settings.OIDC.Scopes) > 0:
		scopes = append(scopes, slices.DeleteFunc(slices.Clone(settings.OIDC.Scopes), func(scope string) bool { return scope == oidc.ScopeOpenID })...)
	case usesGroups && slices.Contains(discovery.Scopes, "groups"): // other providers reject this scope
		scopes = append(scopes, "email", "groups")
	default:
		scopes = append(scopes, "email")
	}
	config := oauth2.Config{
		ClientID: settings.OIDC.ClientID, ClientSecret: secret, Endpoint: provider.Endpoint(), RedirectURL: c.getBaseURL(r) + OIDCCallbackPath, Scopes: scopes,
	}
	return &oidcClient{provider, config, settings.OIDC, usesGroups}, nil
}

// startOIDCSignIn redirects to the provider. The pending sign-in is in a cookie, so an anonymous request stores nothing.
func (c *console) startOIDCSignIn(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), providerTimeout)
	defer cancel()
	returnAddress := parseReturnAddress(r.FormValue("back"))
	client, err := c.newOIDCClient(ctx, r)
	if err != nil {
		return c.failSignIn(w, r, returnAddress, err)
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	pending := url.Values{"nonce": {nonce}, "verifier": {verifier}}
	if len(returnAddress.String()) <= maxReturnAddressBytes {
		pending.Set("back", returnAddress.String())
	}
	c.writeCookie(w, r, signInCookiePrefix+state, pending.Encode(), signInTimeout)
	http.Redirect(w, r, client.config.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), http.StatusSeeOther)
	return nil
}

// finishOIDCSignIn handles the provider's redirect.
func (c *console) finishOIDCSignIn(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), providerTimeout)
	defer cancel()
	cookieName := signInCookiePrefix + r.FormValue("state")
	pending, err := url.ParseQuery(c.readCookie(r, cookieName))
	returnAddress := parseReturnAddress(pending.Get("back"))
	if err != nil || pending.Get("nonce") == "" {
		return c.renderSignIn(w, r, returnAddress, errors.New("the sign-in expired, or was started in another browser; start it again"))
	}
	c.writeCookie(w, r, cookieName, "", -time.Second)
	if code := r.FormValue("error"); code != "" {
		return c.renderSignIn(w, r, returnAddress, fmt.Errorf("the provider refused the sign-in with %.100s. %.300s", code, r.FormValue("error_description")))
	}
	client, err := c.newOIDCClient(ctx, r)
	if err != nil {
		return c.failSignIn(w, r, returnAddress, err)
	}
	identity, err := client.redeemCode(ctx, r.FormValue("code"), pending.Get("verifier"), pending.Get("nonce"))
	if err != nil {
		return c.failSignIn(w, r, returnAddress, err)
	}
	return c.startSession(w, r, methodOIDC, identity, returnAddress)
}

// failSignIn logs err and shows only a summary, since the user is anonymous.
func (c *console) failSignIn(w http.ResponseWriter, r *http.Request, returnAddress address, err error) error {
	c.Ops.Log.Error("the sign-in through console.oidc failed", "error", err)
	return c.renderSignIn(w, r, returnAddress, errors.New("the sign-in through the provider failed; the console's log has the cause"))
}

// redeemCode exchanges an authorization code, verifies the ID token, and returns the user's identity.
func (client *oidcClient) redeemCode(ctx context.Context, code, verifier, nonce string) (ops.Identity, error) {
	token, err := client.config.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if err != nil {
		return ops.Identity{}, fmt.Errorf("exchanging the authorization code: %w", err)
	}
	rawIDToken, _ := token.Extra("id_token").(string) // Verify rejects an empty one
	idToken, err := client.provider.VerifierContext(ctx, &oidc.Config{ClientID: client.config.ClientID}).Verify(ctx, rawIDToken)
	if err != nil {
		return ops.Identity{}, fmt.Errorf("verifying the ID token: %w", err)
	}
	var claims map[string]any
	err = idToken.Claims(&claims)
	switch {
	case err != nil:
		return ops.Identity{}, fmt.Errorf("reading the ID token: %w", err)
	case idToken.Nonce != nonce:
		return ops.Identity{}, errors.New("the ID token's nonce is not that of this sign-in")
	case claims["azp"] != nil && claims["azp"] != client.config.ClientID:
		return ops.Identity{}, fmt.Errorf("the ID token's azp is %v, expected %s", claims["azp"], client.config.ClientID)
	}
	groupsClaim := cmp.Or(client.settings.GroupsClaim, "groups")
	if err := client.addUserInfo(ctx, token, claims, groupsClaim); err != nil {
		return ops.Identity{}, err
	}
	return buildIdentity(idToken.Subject, claims, groupsClaim)
}

// addUserInfo fills in the claims that the ID token lacks. In the authorization code flow a provider
// may return them only from its UserInfo endpoint (OpenID Connect Core, section 5.4).
func (client *oidcClient) addUserInfo(ctx context.Context, token *oauth2.Token, claims map[string]any, groupsClaim string) error {
	lacksEmail, lacksGroups := claims["email_verified"] == nil, client.usesGroups && claims[groupsClaim] == nil
	if !lacksEmail && !lacksGroups || client.provider.UserInfoEndpoint() == "" {
		return nil
	}
	var userClaims map[string]any
	userInfo, err := client.provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err == nil {
		err = userInfo.Claims(&userClaims)
	}
	if err != nil {
		return fmt.Errorf("reading the UserInfo endpoint: %w", err)
	}
	if userInfo.Subject != claims["sub"] {
		return fmt.Errorf("the UserInfo endpoint returned the subject %q, expected %q", userInfo.Subject, claims["sub"])
	}
	if lacksEmail && userInfo.Email != "" {
		claims["email"], claims["email_verified"] = userInfo.Email, userInfo.EmailVerified
	}
	if lacksGroups {
		claims[groupsClaim] = userClaims[groupsClaim]
	}
	return nil
}

func buildIdentity(subject string, claims map[string]any, groupsClaim string) (identity ops.Identity, _ error) {
	email, _ := claims["email"].(string)
	switch {
	case email == "":
		identity.User = "subject " + subject
	case claims["email_verified"] == true || claims["email_verified"] == "true": // Amazon Cognito may send a string
		identity.User, identity.VerifiedEmail = email, email
	default:
		identity.User = fmt.Sprintf("subject %s (unverified email %q)", subject, email)
	}
	groups, isList := claims[groupsClaim].([]any)
	if !isList && claims[groupsClaim] != nil {
		groups = []any{claims[groupsClaim]}
	}
	for _, group := range groups {
		name, isText := group.(string)
		if !isText {
			return identity, fmt.Errorf("the claim %s holds %v, expected the name of a group", groupsClaim, group)
		}
		identity.Groups = append(identity.Groups, name)
	}
	return identity, nil
}
