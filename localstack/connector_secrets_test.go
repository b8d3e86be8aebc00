//go:build unix

package localstack

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/job"
)

// authCase is a connector file's `connection`, without its `settings`, and the secret that a connection gives as `credential`.
type authCase struct {
	name, connection, secretName string
	// hasRefusedLogin is set if the token endpoint echoes the login and refuses it.
	hasRefusedLogin bool
}

func listAuthCases() []authCase {
	cases := []authCase{
		{name: "bearer", connection: `bearer: =settings.credential`},
		{name: "basic_password", connection: `basic: {username: robot, password: =settings.credential}`},
		{name: "basic_username", connection: `basic: {username: =settings.credential}`},
		{name: "header", connection: `headers: {X-Api-Key: =settings.credential}`},
		{name: "prefixed_header", connection: `headers: {Authorization: "Token token=${settings.credential}"}`},
		{name: "cookie", connection: `headers: {Cookie: "session=${settings.credential}"}`},
		{name: "query", connection: `query: {key: =settings.credential}`},
		{name: "prefixed_query", connection: `query: {key: "app:${settings.credential}"}`},
		{name: "hmac_header", connection: `hmac: {key: =settings.credential, header: X-Signature}`},
		{name: "hmac_query", connection: `hmac: {key: =settings.credential, parameter: signature}`},
		{name: "url", connection: `base_url: =settings.credential`, secretName: "HOOK_URL"},
		{name: "certificate", connection: `client_certificate: {certificate: $CERTIFICATE, private_key: =settings.credential}`, secretName: "KEY"},
	}
	for _, grant := range []authCase{
		{name: "client_header", connection: `client_id: app, client_secret: =settings.credential, client_auth: header`},
		{name: "client_body", connection: `client_id: app, client_secret: =settings.credential, client_auth: body`},
		{name: "refresh", connection: `client_id: app, refresh_token: =settings.credential`, secretName: "ROTATING"},
		{name: "jwt", connection: `jwt: {private_key: =settings.credential, issuer: app}`, secretName: "KEY"},
		{name: "key_file", connection: `jwt: {private_key: =settings.credential}`, secretName: "KEY_FILE"},
	} {
		for _, endpoint := range []string{"issue", "refuse"} {
			connection := fmt.Sprintf(`oauth2: {token_url: "$ECHO/%s", %s}`, endpoint, grant.connection)
			cases = append(cases, authCase{grant.name + "_" + endpoint, connection, grant.secretName, endpoint == "refuse"})
		}
	}
	return cases
}

const authConnector = `
connection:
  settings: {credential: secret}
  ca_certificate: $AUTHORITY
  test: {url: refuse}
  %s
errors: [{message: =response.body.message}]
actions:
  get: {inputs: {path: string}, request: {url: "${inputs.path}"}}
polls:
  changes:
    inputs: {path: string}
    request: {url: "${inputs.path}"}
    items: =[response.body]
    key: =item.message
    sort: =1
`

const authRecipe = `
trigger: function
steps:
  - try: [{NAME.get: {connection: NAME, path: refuse}}]
    catch: [{log: =error.to_json}, {set: {failure: =error}}]
  - try: [{id: small, NAME.get: {connection: NAME, path: accept}}, {log: =small.to_json}, {NAME.get: {connection: NAME, path: large}}, {set: {response: =small}}]
    catch: [{log: =error.to_json}]
  - return: =vars
`

// generateClientIdentity returns a private key and its self-signed certificate in PEM form.
func generateClientIdentity(t *testing.T) (keyPEM, certificatePEM string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	return webtest.EncodeKey(t, key), encodeCertificate(der)
}

func encodeCertificate(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func buildAuthProject(cases []authCase, placeholders *strings.Replacer) files {
	project := files{"functions/project.yaml": "name: auth\nconnections:\n"}
	var calls, results string
	for _, test := range cases {
		connection, secretName := test.connection, "MARKER"
		if test.secretName != "" {
			secretName = test.secretName
		}
		if test.name != "url" {
			connection += "\n  base_url: $ECHO"
		}
		project["functions/connectors/"+test.name+".yaml"] = placeholders.Replace(fmt.Sprintf(authConnector, connection))
		project["functions/project.yaml"] += fmt.Sprintf("  %s: {%[1]s: {credential: {secret: %s}}}\n", test.name, secretName)
		project[recipeFile(test.name)] = strings.ReplaceAll(authRecipe, "NAME", test.name)
		project[recipeFile("poll/"+test.name)] = fmt.Sprintf("trigger: {%s.changes: {connection: %[1]s, path: accept, since: beginning, every: 1h}}\nsteps: [{log: =trigger.to_json}]", test.name)
		calls += fmt.Sprintf("- {id: %s_case, call: %[1]s}\n", test.name)
		results += fmt.Sprintf("%s: =%[1]s_case, ", test.name)
	}
	project[recipeFile("all")] = "trigger: function\nsteps:\n" + calls + "- return: {" + results + "}"
	return project
}

// assertionPattern matches the signature of a JWT.
var assertionPattern = regexp.MustCompile(`eyJ[\w-]+\.eyJ[\w-]+\.([\w-]+)`)

func TestConnectorFileCredentialsStayHidden(t *testing.T) {
	t.Parallel()
	service := &echo{}
	server := httptest.NewUnstartedServer(service)
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	keyPEM, certificatePEM := generateClientIdentity(t)
	keyFile, err := json.Marshal(fields{"client_email": "robot@example.com", "private_key": keyPEM})
	must(t, err)
	cases := listAuthCases()
	placeholders := strings.NewReplacer("$ECHO", server.URL, "$CERTIFICATE", strconv.Quote(certificatePEM), "$AUTHORITY", strconv.Quote(encodeCertificate(server.Certificate().Raw)))
	h := laptopWith(t, buildAuthProject(cases, placeholders), map[string]string{
		"MARKER": marker, "ROTATING": "first-" + core, "HOOK_URL": server.URL + "/services/" + core + "/", "KEY": strconv.Quote(keyPEM), "KEY_FILE": string(keyFile),
	})

	ran := h.try("", "run", "all", "--json")
	shown := parse(ran.out)
	h.has(shown, fields{"status": "succeeded"})
	outputs := map[string]string{"run": ran.out + ran.err, "jobs show and logs": h.shown(shown.text("id"))}
	refusedCount := 0
	for _, test := range cases {
		contains(t, test.name+shown.at("result."+test.name+".failure").String(), canary)
		if test.hasRefusedLogin {
			refusedCount++
		} else {
			contains(t, test.name+shown.at("result."+test.name+".response").String(), canary)
		}
	}
	eventually(t, "each poll has delivered an item or stored its failure", func() bool {
		log := h.local.log()
		failedPolls := slices.DeleteFunc(slices.Clone(cases), func(test authCase) bool { return !strings.Contains(log, "the poll of poll/"+test.name+":") })
		return len(failedPolls) == refusedCount && len(h.tadka("jobs", "list", "--status", string(job.Succeeded)).each("id")) == 1+2*len(cases)-refusedCount
	})
	for _, command := range []string{"connections test", "cursor show", "jobs list --json", "jobs export", "secrets list", "check"} {
		ran = h.try("", strings.Fields(command)...)
		outputs[command] = ran.out + ran.err
	}
	maps.Copy(outputs, h.kept())
	for _, location := range []string{"store", "blobs", "connections test", "jobs export"} {
		contains(t, outputs[location], canary)
	}

	credentials := []string{core, strings.Split(keyPEM, "\n")[2]} // that line has a part of the private scalar
	service.mu.Lock()
	defer service.mu.Unlock()
	for _, match := range assertionPattern.FindAllStringSubmatch(service.heard.String(), -1) {
		credentials = append(credentials, match[1])
	}
	equal(t, "whether the server received an assertion", len(credentials) > 2, true)
	for location, content := range outputs {
		for _, credential := range credentials {
			for _, spelling := range spellings(credential) {
				if index := strings.Index(content, spelling); index >= 0 {
					t.Errorf("a credential is in %s: %q", location, content[max(0, index-200):min(len(content), index+60)])
				}
			}
		}
	}
}
