package tests

import (
	"bufio"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

// servePage starts a server with the review page, which the world's later commands go to.
func (w *world) servePage(args ...string) (page, address string) {
	w.set("GREENLIGHT_TOKEN=" + operatorToken)
	p := w.start(append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, args...)...)
	page = p.await(`review page listens.* url=(\S+)\n`)[1]
	address = p.await(`msg=started .*address=(\S+)\n`)[1]
	w.set("GREENLIGHT_SERVER=" + address)
	return page, address
}

// A visitor is a browser with no scripts, which keeps cookies and follows redirects.
type visitor struct {
	*testing.T
	client *http.Client
}

// A reply is what a visitor got in the end.
type reply struct {
	*testing.T
	*http.Response
	text string
}

func newVisitor(t *testing.T) visitor {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	return visitor{t, &http.Client{Jar: jar}}
}

func (v visitor) request(method, address string, form url.Values) *http.Request {
	request, err := http.NewRequestWithContext(v.Context(), method, address, strings.NewReader(form.Encode()))
	require.NoError(v, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return request
}

func (v visitor) do(request *http.Request) reply {
	response, err := v.client.Do(request)
	require.NoError(v, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(v, err)
	return reply{v.T, response, string(text)}
}

func (v visitor) get(address string) reply { return v.do(v.request(http.MethodGet, address, nil)) }

func (v visitor) post(address string, form url.Values) reply {
	return v.do(v.request(http.MethodPost, address, form))
}

func (r reply) is(status int, texts ...string) reply {
	r.Helper()
	require.Equal(r, status, r.StatusCode, r.text)
	for _, text := range texts {
		require.Contains(r, r.text, text)
	}
	return r
}

func signedIn(t *testing.T, page, token string) visitor {
	v := newVisitor(t)
	v.post(page+"/signin", url.Values{"token": {token}}).is(http.StatusOK, "Inbox")
	return v
}

func TestThePageHoldsEachPersonToTheirRolesAndTenant(t *testing.T) {
	s := greet()
	s.Planner = replies{plan("<script>alert(1)</script>\u202e", step("Say hello", "greeting"))}
	w := newWorld(t, greeting, s)
	page, _ := w.servePage()
	said := w.cli("run", "Greet", "--json").exits(3)
	run := said.run()
	address := page + "/runs/" + run.GetId()
	said.says("In a browser: " + address)
	approval := url.Values{"do": {"approve"}, "gate": {run.GetApproval().GetId()}}

	newVisitor(t).get(address).is(http.StatusOK, "Sign in to Greenlight")
	newVisitor(t).post(address, approval).is(http.StatusUnauthorized)
	newVisitor(t).post(page+"/signin", url.Values{"token": {"wrong"}}).is(http.StatusUnauthorized)
	stranger := signedIn(t, page, w.token("sam", "approver", "--tenant", "other"))
	stranger.get(address).is(http.StatusNotFound)
	stranger.post(address, approval).is(http.StatusNotFound)
	viewer := signedIn(t, page, w.token("vic", "viewer"))
	shown := viewer.get(address).is(http.StatusOK, `&lt;script&gt;alert(1)&lt;/script&gt;\u202e`, "waits for someone with the role approver")
	require.Contains(t, shown.Header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self'; style-src 'self'")
	viewer.post(address, approval).is(http.StatusForbidden)

	ann := signedIn(t, page, w.token("ann", "approver"))
	ann.get(page+"/?q=greet").is(http.StatusOK, run.GetId())
	ann.get(page+"/?q=other").is(http.StatusOK, "No run matches")
	ann.get(address + "?" + approval.Encode()).is(http.StatusOK)
	ann.get(address+"?arrived").is(http.StatusOK, `class="run arrived"`)
	crossOrigin := ann.request(http.MethodPost, address, approval)
	crossOrigin.Header.Set("Origin", "https://elsewhere.example")
	ann.do(crossOrigin).is(http.StatusForbidden)
	renamed := ann.request(http.MethodPost, address, approval)
	renamed.Host = "elsewhere.example"
	ann.do(renamed).is(http.StatusMisdirectedRequest)
	ann.post(address, url.Values{"do": {"approve"}}).is(http.StatusUnprocessableEntity)
	require.Empty(t, w.json(0, "show", run.GetId()).GetDecisions())

	ann.post(address, approval).is(http.StatusOK)
	ann.post(address, approval).is(http.StatusOK)
	run = w.json(3, "watch", run.GetId())
	require.Len(t, run.GetDecisions(), 1)
	require.Regexp(t, "^ann via token", run.GetDecisions()[0].GetActor())
	ann.post(address, url.Values{"do": {"cancel"}, "gate": approval["gate"]}).is(http.StatusConflict, "This page was out of date")
	ann.post(address, url.Values{"do": {"reject"}, "gate": {run.GetApproval().GetId()}}).is(http.StatusOK)
	require.Equal(t, pb.RunState_RUN_STATE_REJECTED, w.json(0, "show", run.GetId()).GetState())
}

func TestASessionWorksOnAnyGatewayUntilItsTokenIsRevoked(t *testing.T) {
	w := newWorld(t, nil, script{})
	nats := startNATS(t)
	other, _ := w.servePage("gateway", "--nats", nats, "--data-dir", t.TempDir())
	page, _ := w.servePage("gateway", "--nats", nats)
	token := w.token("ann", "approver")
	link := strings.TrimSpace(w.as(token).cli("open").exits(0).stdout)

	ann := newVisitor(t)
	ann.do(ann.request(http.MethodHead, link, nil)).is(http.StatusMethodNotAllowed)
	cookie := ann.get(link).is(http.StatusOK, "Account of ann").Request.Response.Cookies()[0]
	require.True(t, cookie.HttpOnly)
	require.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
	newVisitor(t).get(strings.Replace(link, page, other, 1)).is(http.StatusGone)
	ann.get(other).is(http.StatusOK, "Account of ann")

	events, err := ann.client.Do(ann.request(http.MethodGet, other+"/events", nil))
	require.NoError(t, err)
	defer events.Body.Close()
	w.cli("token", "revoke", strings.Split(token, "_")[1]).exits(0)
	_, err = io.Copy(io.Discard, events.Body)
	require.NoError(t, err, "the open stream ends")
	ann.get(other).is(http.StatusOK, "Sign in to Greenlight")

	operator := signedIn(t, page, operatorToken)
	copied := newVisitor(t)
	address, _ := url.Parse(page)
	copied.client.Jar.SetCookies(address, operator.client.Jar.Cookies(address))
	operator.post(page+"/signout", nil).is(http.StatusOK)
	copied.get(page).is(http.StatusOK, "Sign in to Greenlight")
}

func TestOpenServesThePageWithNoServer(t *testing.T) {
	w := newWorld(t, greeting, greet())
	run := w.json(3, "run", "Greet")
	open := w.greenlight("open", run.GetId())
	printed, into := io.Pipe()
	open.Stdout = into
	open.start()
	link, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)

	me := newVisitor(t)
	address := me.get(strings.TrimSpace(link)).is(http.StatusOK, "Approve the plan").Request.URL.String()
	newVisitor(t).get(address).is(http.StatusOK, "greenlight open")
	me.post(address, url.Values{"do": {"approve"}, "gate": {run.GetApproval().GetId()}}).is(http.StatusOK)
	w.cli("watch", run.GetId()).exits(3).says("+hello", "In a browser: "+address)
	open.stop()
}

// startProvider is an OpenID Connect provider that signs ann in at once. forge changes the claims of its ID tokens.
func startProvider(t *testing.T, forge func(claims map[string]any)) string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	discovery := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: "RS256"}}}
	mux := http.NewServeMux()
	provider := httptest.NewServer(mux)
	t.Cleanup(provider.Close)
	discovery.SetIssuer(provider.URL)
	mux.Handle("/", discovery)
	mux.HandleFunc("/auth", func(w http.ResponseWriter, r *http.Request) {
		back := url.Values{"state": {r.FormValue("state")}, "code": {r.FormValue("code_challenge") + " " + r.FormValue("nonce")}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		challenge, nonce, _ := strings.Cut(r.FormValue("code"), " ")
		assert.Equal(t, challenge, oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")))
		claims := map[string]any{
			"iss": provider.URL, "aud": "page", "exp": time.Now().Add(time.Hour).Unix(), "nonce": nonce, "sub": "ann", "roles": "approver",
		}
		forge(claims)
		text, _ := json.Marshal(claims)
		w.Header().Set("Content-Type", "application/json")
		tokens := map[string]string{"access_token": "unused", "id_token": oidctest.SignIDToken(key, "k", "RS256", string(text))}
		assert.NoError(t, json.NewEncoder(w).Encode(tokens))
	})
	return provider.URL
}

func TestSigningInByOIDC(t *testing.T) {
	var forged atomic.Value
	forged.Store("nothing")
	issuer := startProvider(t, func(claims map[string]any) { claims[forged.Load().(string)] = "other" })
	w := newWorld(t, nil, script{})
	page, _ := w.servePage("--oidc-issuer", issuer, "--oidc-audience", "api", "--oidc-client-id", "page")

	landed := newVisitor(t).get(page+"/signin/oidc?next=//elsewhere.example").is(http.StatusOK, "Account of ann", "approver")
	require.Equal(t, page+"/", landed.Request.URL.String())
	callback := landed.Request.Response.Request.URL.String()
	newVisitor(t).get(callback).is(http.StatusBadRequest, "did not start in this browser")
	for _, claim := range []string{"nonce", "aud"} {
		forged.Store(claim)
		newVisitor(t).get(page + "/signin/oidc").is(http.StatusUnauthorized)
	}
	forged.Store("roles")
	newVisitor(t).get(page+"/signin/oidc").is(http.StatusForbidden, "None of their groups has one: other.", "<code>--oidc-role</code>")
}

func TestAChatIsToldWhatWaitsAndWhere(t *testing.T) {
	posts := make(chan map[string]string, 1)
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var post map[string]string
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&post))
		posts <- post
	}))
	t.Cleanup(chat.Close)
	w := newWorld(t, greeting, greet())
	w.servePage("--webhook", chat.URL, "--webhook-format", "slack", "--public-url", "https://greenlight.example.com/")
	id := w.as(w.token("ann", "submitter")).json(3, "run", "Greet").GetId()
	text := "Run " + id + " by `ann` waits for approval of its plan: `Greet`\nhttps://greenlight.example.com/runs/" + id
	require.Equal(t, map[string]string{"text": text}, testbed.Receive(t, posts))
}
