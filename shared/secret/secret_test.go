package secret_test

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/tadka/tadka/shared/secret"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/memory"
)

func hiding(secrets ...string) *secret.Redactor {
	var r secret.Redactor
	for _, s := range secrets {
		r.Hide(s)
	}
	return &r
}

func TestPitfall56EveryEncodingIsMasked(t *testing.T) {
	for _, s := range []string{"x/y z!7", `p"a\ss<é>&'+😀?~w0rd`} {
		quoted, _ := json.Marshal(s)
		inJSON := string(quoted[1 : len(quoted)-1])
		for _, r := range []*secret.Redactor{hiding(s, "", " "), hiding("postgres://" + url.UserPassword("app", s).String() + "@db/shop")} {
			for _, form := range []string{
				s, url.QueryEscape(s), url.PathEscape(s), url.QueryEscape(url.QueryEscape(s)), strings.ToLower(url.QueryEscape(s)),
				inJSON, strings.ReplaceAll(inJSON, "/", `\/`), html.EscapeString(s), hex.EncodeToString([]byte(s)),
				base64.StdEncoding.EncodeToString([]byte(s)), url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(s))),
			} {
				if got := r.Redact("sent " + form + " twice"); got != "sent [secret] twice" {
					t.Errorf("%q became %q", form, got)
				}
			}
			for _, user := range []string{"a:", "ab:", "abc:"} {
				basic := base64.URLEncoding.EncodeToString([]byte(user + s + "\n"))
				if got := r.Redact(basic); len(strings.Replace(got, secret.Mask, "", 1)) > 11 {
					t.Errorf("%q became %q", basic, got)
				}
			}
		}
	}
}

func TestOrdinaryWords(t *testing.T) {
	r := hiding("admin", "Server=db;Password=letmein;", "app:s3cr3t!@tcp(db)/shop")
	const text = "administrator admin x%20letmein s3cr3t!"
	if got := r.Redact(text); got != "administrator [secret] x%20[secret] [secret]" {
		t.Errorf("the message became %q", got)
	}
	if got := r.Scrub(text); got != "administrator admin x%20letmein [secret]" {
		t.Errorf("the data became %q", got)
	}
}

func TestOrdinaryWordsAfterALabelAreScrubbed(t *testing.T) {
	r := hiding("hunter")
	for _, format := range []string{
		"Bearer %s", "/items?api_key=%s&page=2", "%%3Faccess_token%%3D%s", `{"X-Api-Key": ["%s"]}`, `{\"password\":\"%s\"}`, "Authorization: Token %s", "<token>%s</token>",
	} {
		if actual, expected := r.Scrub(fmt.Sprintf(format, "hunter")), fmt.Sprintf(format, secret.Mask); actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
	const data = `{"occupation":"hunter","key":"hunter","token":"hunters","note":"a secret hunter"}`
	if actual := r.Scrub(data); actual != data {
		t.Errorf("the data became %q", actual)
	}
	if actual := r.ScrubField("api_key", "hunter") + r.ScrubField("occupation", "hunter"); actual != "[secret]hunter" {
		t.Errorf("the fields became %q", actual)
	}
	for offset := 65_600; offset < 65_900; offset += 3 { // some label ends at the boundary of a buffer
		input := strings.Repeat(" ", offset) + "Bearer hunter" + strings.Repeat(" ", 1000)
		actual, err := io.ReadAll(r.ScrubReader(strings.NewReader(input)))
		if err != nil || string(actual) != strings.Replace(input, "hunter", secret.Mask, 1) {
			t.Errorf("offset %d: got %q, %v", offset, strings.TrimSpace(string(actual)), err)
		}
	}
}

func TestAStreamIsScrubbedAcrossItsBuffers(t *testing.T) {
	r := hiding("tok/en-12345")
	text := strings.Repeat("tok%2Fen-12345 \xff.", 20_000)
	got, err := io.ReadAll(r.ScrubReader(iotest.HalfReader(strings.NewReader(text))))
	if err != nil || string(got) != strings.Repeat("[secret] \xff.", 20_000) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	if _, err := io.ReadAll(r.ScrubReader(iotest.ErrReader(io.ErrUnexpectedEOF))); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a broken stream gave %v", err)
	}
}

func BenchmarkScrubReader(b *testing.B) {
	r, text := hiding("xoxb-1234567890-abcdefghijklmnop"), strings.Repeat(`{"id":12345,"name":"Bolts, zinc"},`, 300_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = io.Copy(io.Discard, r.ScrubReader(strings.NewReader(text)))
	}
}

func project(t *testing.T, files map[string]string) (string, secret.Source) {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir, secret.Local(dir, "sandbox")
}

func expect(t *testing.T, source secret.Source, name, want string) {
	t.Helper()
	if got, err := source.Get(t.Context(), name); got != want || err != nil {
		t.Errorf("%s is %q (%v), want %q", name, got, err, want)
	}
}

func TestLocal(t *testing.T) {
	dir, source := project(t, map[string]string{
		".env":         "\ufeffT_A=1\r\nexport T_B=2 # the CRM\r\n# a note\r\nT_KEY=\"one\r\nT_B=two\"\r\nT_C=3\r\nT_PASS=pa$WORD",
		".env.sandbox": "T_A=own",
	})
	t.Setenv("T_C", "inherited")
	for name, want := range map[string]string{"T_A": "own", "T_B": "2", "T_C": "inherited", "T_PASS": "pa$WORD", "T_KEY": "one\nT_B=two"} {
		expect(t, source, name, want)
	}
	if _, err := source.Get(t.Context(), "T_NONE"); !errors.Is(err, secret.ErrMissing) {
		t.Errorf("a missing secret gave %v", err)
	}
	for _, name := range []string{"T_B", "T_C", "T_NEW"} {
		for _, v := range []string{"it's\n$X", `end\`, "new"} {
			if err := source.Put(t.Context(), name, v); err != nil {
				t.Fatal(err)
			}
			expect(t, secret.Local(dir, "sandbox"), name, v)
		}
	}
	t.Setenv("T_C", "granted again")
	expect(t, source, "T_C", "granted again")
	text, _ := os.ReadFile(filepath.Join(dir, ".env"))
	if !strings.HasPrefix(string(text), "T_A=1\r\nexport T_B='new' # the CRM\r\n# a note\r\nT_KEY=\"one\r\nT_B=two\"\r\nT_C='new'\r\nT_PASS=pa$WORD\n") {
		t.Errorf("the file became %q", text)
	}
	if names, _ := source.List(t.Context()); !slices.Equal(names, strings.Fields("T_A T_B T_C T_KEY T_NEW T_PASS")) {
		t.Errorf("listed %v", names)
	}
}

func TestABrokenFileIsNotQuoted(t *testing.T) {
	_, source := project(t, map[string]string{".env": "T_A=1\nT_B='marker\n"})
	if _, err := source.Get(t.Context(), "T_A"); err == nil || !strings.Contains(err.Error(), ".env:2:") || strings.Contains(err.Error(), "marker") {
		t.Errorf("got %v", err)
	}
}

// stale answers from a cache until it is refreshed.
type stale struct {
	secret.Source
	fresh bool
}

func (s *stale) Refresh(string) { s.fresh = true }

func (s *stale) Get(ctx context.Context, name string) (string, error) {
	if !s.fresh {
		return "spent", nil
	}
	return s.Source.Get(ctx, name)
}

func TestRotationsTakeTurns(t *testing.T) {
	_, source := project(t, map[string]string{".env": "T_TOKEN=token-\nT_EMPTY="})
	rows := store.NewClient(new(memory.Store), nil, nil)
	var group sync.WaitGroup
	for range 5 {
		group.Go(func() {
			vault, renewed := secret.New(&stale{Source: source}, rows), ""
			err := vault.Rotate(t.Context(), "T_TOKEN", func(current string) (string, error) { renewed = current + "x"; return renewed, nil })
			if err != nil || vault.Redact(renewed) != secret.Mask {
				t.Errorf("got %v and %q", err, vault.Redact(renewed))
			}
		})
	}
	group.Wait()
	expect(t, source, "T_TOKEN", "token-xxxxx")
	if _, err := secret.New(source, rows).Reveal(t.Context(), "T_EMPTY"); fmt.Sprint(err) != "secret T_EMPTY is empty" {
		t.Errorf("got %v", err)
	}
}

func FuzzRedact(f *testing.F) {
	f.Add("x/y z!7")
	f.Add("\xff%25é")
	f.Add("mysql://a:b@c")
	f.Fuzz(func(t *testing.T, s string) {
		if got := hiding(s).Redact(url.QueryEscape(s)); strings.TrimSpace(s) == s && s != "" && !strings.Contains(got, secret.Mask) {
			t.Errorf("%q became %q", s, got)
		}
	})
}

func TestEveryLineEndingIsRead(t *testing.T) {
	lines := []string{"# Credentials", "T_A=1 # first", "T_KEY='one", "two'", "T_B=2", ""}
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		_, source := project(t, map[string]string{".env": strings.Join(lines, ending)})
		if err := source.Put(t.Context(), "T_B", "carriage\rreturn"); err != nil {
			t.Fatal(err)
		}
		for name, expected := range map[string]string{"T_A": "1", "T_KEY": "one\ntwo", "T_B": "carriage\rreturn"} {
			expect(t, source, name, expected)
		}
	}
	_, source := project(t, map[string]string{".env": "# Credentials\rT_A=1\rT_B=2\n"})
	expect(t, source, "T_A", "1")
	_, source = project(t, map[string]string{".env": "# Credentials\rT_A=1\rT_B='open\n"})
	if _, err := source.List(t.Context()); err == nil || !strings.Contains(err.Error(), ".env:3:") {
		t.Errorf("got %v, expected an error at line 3", err)
	}
}

func TestOtherEnvironmentsTakeNoSandboxSecret(t *testing.T) {
	directory, sandbox := project(t, map[string]string{
		".env": "T_A=sandbox-a\nT_B=sandbox-b\nT_C=sandbox-c\n", ".env.sandbox": "T_D=sandbox-d\n", ".env.production": "T_B=production-b\n",
	})
	for name, inherited := range map[string]string{"T_B": "sandbox-b", "T_C": "injected", "T_D": "sandbox-d"} {
		t.Setenv(name, inherited)
	}
	production := secret.Local(directory, "production")
	for _, source := range []secret.Source{production, secret.Local(directory, "staging")} {
		for _, name := range []string{"T_A", "T_D"} {
			if actual, err := source.Get(t.Context(), name); !errors.Is(err, secret.ErrMissing) || !strings.Contains(err.Error(), "only to sandbox") {
				t.Errorf("%s is %q (%v), expected ErrMissing", name, actual, err)
			}
		}
	}
	expect(t, production, "T_B", "production-b")
	expect(t, production, "T_C", "injected")
	if err := production.Put(t.Context(), "T_A", "production-a"); err != nil {
		t.Fatal(err)
	}
	expect(t, production, "T_A", "production-a")
	expect(t, sandbox, "T_A", "sandbox-a")
	if names, err := production.List(t.Context()); !slices.Equal(names, []string{"T_A", "T_B"}) {
		t.Errorf("listed %v (%v), expected T_A and T_B", names, err)
	}
}
