//go:build unix

package localstack

import (
	"bytes"
	"encoding/base64"
	wire "encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/job"
)

const (
	// core is in every secret, and no escaping changes it.
	core   = "Zq7Marker4Secret9Xv"
	marker = `a/"` + core + `"+&=%?`
	// canary is echoed beside the secrets, to show that the search reaches what was stored.
	canary   = "Canary5Plain2Text"
	passport = "P7734Private"
)

// echo sends back all that a request held.
type echo struct {
	mu    sync.Mutex
	heard strings.Builder
}

func (e *echo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // what came is echoed
	form, _ := url.ParseQuery(string(body))
	_, password, _ := r.BasicAuth()
	said := fmt.Sprint(canary, " ", r.RequestURI, " ", r.URL.Query(), " ", r.Header, " ", password, " ", string(body), " ", form)
	e.mu.Lock()
	e.heard.WriteString(said)
	e.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Echo", said)
	reply := fields{"error": said, "error_description": said, "message": said, "errorMessages": []string{said}}
	switch last := filepath.Base(r.URL.Path); last {
	case "issue":
		reply = fields{"access_token": "access-" + core, "refresh_token": "next-" + core, "token_type": "bearer", "expires_in": 3600}
	case "person":
		reply = fields{"passport": passport}
	case "accept":
	case "large": // so that it goes to blob storage
		reply["padding"] = strings.Repeat(canary+"-blob ", 2000)
	default:
		w.WriteHeader(http.StatusUnauthorized)
	}
	_ = json.NewEncoder(w).Encode(reply) // the client may have gone
}

// echoPostgres asks for the password in the clear, and refuses it by name.
func echoPostgres(conn net.Conn) {
	read := func(header int) []byte {
		head := make([]byte, header)
		_, _ = io.ReadFull(conn, head) // a short message gives an empty one
		message, _ := io.ReadAll(io.LimitReader(conn, int64(wire.BigEndian.Uint32(head[header-4:]))-4))
		return message
	}
	write := func(kind byte, message string) {
		_, _ = conn.Write(append(wire.BigEndian.AppendUint32([]byte{kind}, uint32(len(message)+4)), message...))
	}
	read(4)
	write('R', "\x00\x00\x00\x03")
	write('E', "SFATAL\x00C28P01\x00M"+canary+" "+string(read(5))+"\x00")
}

// echoMySQL greets with an error that holds the password, which clients only ever send hashed.
func echoMySQL(conn net.Conn) {
	message := "\xff\x15\x04#28000" + canary + " " + marker
	_, _ = conn.Write(append([]byte{byte(len(message)), 0, 0, 0}, message...))
}

func echoAuth(line string) string {
	decoded, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(line, "AUTH PLAIN ")) // the line is echoed too
	return fmt.Sprint("535 ", canary, " ", line, " ", strings.ReplaceAll(string(decoded), "\x00", " "))
}

// failingSteps has a step for each connection, and says whether its error quotes the server.
func failingSteps() map[string]bool {
	steps := map[string]bool{
		"slack.post: {connection: slack, channel: c, text: hi}":                   true,
		"jira.search: {connection: jira, jql: project = A}":                       true,
		"salesforce.query: {connection: salesforce, soql: select Id from Lead}":   true,
		"email.send: {connection: smtp, to: a@example.com, subject: s, text: hi}": true,
		"sql.select: {connection: postgres, table: t}":                            true,
		"sql.select: {connection: mysql, table: t}":                               true,
		"sql.select: {connection: malformed, table: t}":                           false,
		"snowflake.query: {connection: snowflake, sql: select 1}":                 false,
		"s3.get: {connection: s3, key: k}":                                        false,
	}
	for name := range strings.FieldsSeq("bearer basic header query address client-in-header client-in-body refresh issued") {
		steps["http.request: {connection: "+name+", url: refuse}"] = true
	}
	return steps
}

// useRecipe logs and returns the error of each step, and then some replies that were no errors.
func useRecipe(steps []string) string {
	text := "trigger: function\nsteps:\n"
	for _, step := range steps {
		text += "  - try:\n      - " + step + "\n    catch:\n      - log: =error.to_json\n      - append: {errors: =error}\n"
	}
	for name := range strings.FieldsSeq("bearer basic header query address issued") {
		text += fmt.Sprintf("  - id: %s\n    http.request: {connection: %[1]s, url: accept}\n  - log: =%[1]s.to_json\n", name)
	}
	return text + "  - http.request: {connection: bearer, url: large}\n  - return: {errors: =vars.errors, reply: =basic}\n"
}

func TestSecretsAndMaskedDataStayHidden(t *testing.T) {
	withOwnProject(t, func(t *testing.T, open opener) {
		e := &echo{}
		server := httptest.NewServer(e)
		t.Cleanup(server.Close)
		project := ownProject(t, "secrets", "$ECHO", server.URL, "$SMTP", serveMail(t, echoAuth, func(string) {}))
		project[recipeFile("use")] = useRecipe(slices.Sorted(maps.Keys(failingSteps())))
		login := url.UserPassword("robot", marker).String()
		h := open("secrets", project, map[string]string{
			"MARKER": marker, "ROTATING": "first-" + core, "KEY_ID": "AKIA" + core, "HOOK_URL": server.URL + "/services/" + core + "/",
			"POSTGRES_URL":  "postgres://" + login + "@" + listen(t, echoPostgres) + "/shop?sslmode=disable",
			"MYSQL_URL":     "mysql://" + login + "@" + listen(t, echoMySQL) + "/shop",
			"MALFORMED_URL": "postgres://robot:" + core + "%zz@" + loopback + ":port/shop",
		})
		h.part("Pitfall55 a marker secret is found nowhere", markerIsNowhere)
		h.part("a mask hides data and what comes of it", e.maskHides)
	})
}

// shown is all that the commands print about a job.
func (h *host) shown(id string) (text string) {
	for _, args := range [][]string{{"show", id}, {"show", id, "--json"}, {"logs", id}, {"logs", id, "--json"}} {
		o := h.try("", append([]string{"jobs"}, args...)...)
		equal(h.t, fmt.Sprint("the status of jobs ", args, o.err), o.status, 0)
		text += o.out + o.err
	}
	return text
}

func markerIsNowhere(t *testing.T, h *host) {
	ran := h.try("", "run", "use", "--json")
	shown := parse(ran.out)
	h.has(shown, fields{"status": "succeeded"})
	for i, step := range slices.Sorted(maps.Keys(failingSteps())) {
		if failure := shown.at(fmt.Sprint("result.errors.", i)); failure.value == nil {
			t.Errorf("%s did not fail", step)
		} else if failingSteps()[step] {
			contains(t, step+failure.String(), canary, "[secret]")
		}
	}
	hooked := h.send(http.MethodPost, "/hooks/hook", "{}", "Authorization", "Bearer "+marker)
	h.await(hooked.body.text("job_id"), job.Failed)
	var told string
	eventually(t, "on_failure is told", func() bool {
		told = h.tadka("jobs", "list", "--recipe", "told").text("0.id")
		return h.status(told) == job.Succeeded
	})
	h.nudgeUntil("watch", "", "the poll has failed", func() bool { return strings.Contains(h.tadka("cursor", "show").String(), canary) })

	places := h.kept()
	places["run"] = ran.out + ran.err + hooked.raw
	places["jobs"] = h.shown(shown.text("id")) + h.shown(hooked.body.text("job_id")) + h.shown(told)
	for _, command := range []string{"connections test", "cursor show", "cursor reset watch", "secrets list", "jobs list --json", "jobs export"} {
		o := h.try("", strings.Fields(command)...)
		places[command] = o.out + o.err
	}
	contains(t, places["store"], canary)
	contains(t, places["blobs"], canary+"-blob")
	contains(t, places["logs"], canary)
	contains(t, places["connections test"], canary)
	for place, text := range places {
		for _, spelling := range spellings(core) {
			if i := strings.Index(text, spelling); i >= 0 {
				t.Errorf("the secret is in %s: %q", place, text[max(0, i-300):min(len(text), i+60)])
			}
		}
	}
}

// spellings are text as it is, in hexadecimal, and in base64 wherever it starts.
func spellings(text string) []string {
	all := []string{text, hex.EncodeToString([]byte(text))}
	for skip := range 3 {
		all = append(all, base64.StdEncoding.EncodeToString([]byte(text[skip:][:(len(text)-skip)/3*3])))
	}
	return all
}

// kept is every byte that the host has stored, logged or built, but for its store of secrets.
func (h *host) kept() map[string]string {
	t, places := h.t, map[string]string{}
	read := func(dir string, place func(path string) string) {
		must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && entry.Name() != "bootstrap" {
				content, _ := os.ReadFile(path) // a temporary file may have gone
				places[place(path)] += string(content)
			}
			return err
		}))
	}
	if h.local != nil {
		read(h.local.dataDir(), func(path string) string {
			if strings.Contains(path, "jobs.db") {
				return "store"
			}
			return "blobs"
		})
		places["logs"] = h.local.log()
		return places
	}
	read(filepath.Dir(h.aws.template), func(string) string { return "the template and packages" })
	for name := range h.aws.stack.Functions {
		places["logs"] += h.aws.Logs(name)
	}
	var bodies, rows, blobs bytes.Buffer
	for _, call := range h.aws.Calls() {
		if _, ours := h.aws.stack.Functions[call.Caller]; ours {
			bodies.Write(call.Body)
		}
	}
	scan := dynamodb.NewScanPaginator(dynamodb.NewFromConfig(h.aws.Config()), &dynamodb.ScanInput{TableName: new(h.aws.outputs[aws.SettingTable])})
	for scan.HasMorePages() {
		page, err := scan.NextPage(t.Context())
		must(t, err)
		for _, item := range page.Items {
			for _, attribute := range item {
				if data, ok := attribute.(*types.AttributeValueMemberB); ok {
					rows.Write(data.Value)
				} else {
					fmt.Fprint(&rows, attribute)
				}
			}
		}
	}
	client, bucket := s3.NewFromConfig(h.aws.Config()), new(h.aws.outputs[aws.SettingBucket])
	objects, err := client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: bucket})
	must(t, err)
	for _, object := range objects.Contents {
		got, err := client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: bucket, Key: object.Key})
		must(t, err)
		_, err = blobs.ReadFrom(got.Body)
		must(t, errors.Join(err, got.Body.Close()))
	}
	places["calls to AWS"], places["store"], places["blobs"] = bodies.String(), rows.String(), blobs.String()
	return places
}

func (e *echo) maskHides(t *testing.T, h *host) {
	places := map[string]string{}
	for _, fail := range []bool{false, true} {
		for _, format := range []string{"--json=false", "--json"} {
			o := h.try(h.event(fields{"fail": fail}), "run", "masked", "--input", "-", format)
			equal(t, "whether it failed: "+o.err, o.status != 0, fail)
			places["run"] += o.out + o.err
		}
	}
	jobs := h.tadka("jobs", "list", "--recipe", "masked,relay")
	equal(t, "jobs", len(jobs.each("id")), 8)
	places["jobs list"] = jobs.String()
	places["jobs export"] = h.try("", "jobs", "export", "--recipe", "masked,relay").out
	contains(t, places["jobs export"], canary)
	for _, id := range jobs.each("id")[:4] {
		places["jobs show and logs"] += h.shown(id)
	}
	contains(t, places["jobs show and logs"], canary) // the step that is not masked
	places["the host's logs"] = h.kept()["logs"]
	for place, text := range places {
		if i := strings.Index(text, passport); i >= 0 {
			t.Errorf("masked data is in %s: %q", place, text[max(0, i-300):i+len(passport)])
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	contains(t, e.heard.String(), "no. "+passport)
}
