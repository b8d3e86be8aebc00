package host_test

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/host/core"
	"github.com/tadka/tadka/infra/host/database"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/recipe"
)

const projectSource = `name: acme
connections:
  shop: {postgres: {url: {secret: SHOP_URL}}}
  ledger: {oracle: {url: {secret: LEDGER_URL}}}
  files: {storage: {}}
  partner: {sftp: {host: 127.0.0.1, username: acme, password: {secret: PASSWORD}, host_key: {secret: HOST_KEY}}}
`

func TestSelectVariant(t *testing.T) {
	catalogs := []*action.Catalog{core.NewCatalog(), database.NewCatalog(), host.Catalog()}
	const pollFormat = "trigger: {sql.new_rows: {connection: %s, table: orders, since: now, every: 7m, batch: 5}}\nsteps: [{log: hello}]"
	for source, expected := range map[string]host.Variant{
		"trigger: function\nsteps: [{http.request: {url: 'http://127.0.0.1/'}}]":                         host.VariantCore,
		"trigger: function\nsteps: [{if: true, then: [{collection.load: {name: orders, rows: []}}]}]":    host.VariantSQL,
		"trigger: function\nsteps: [{sql.query: {connection: shop, sql: select 1}}]":                     host.VariantSQL,
		"trigger: function\nsteps: [{sql.query: {connection: ledger, sql: select 1 from dual}}]":         host.VariantFull,
		"trigger: function\nsteps: [{storage.list: {connection: files}}]":                                host.VariantCore,
		"trigger: {sftp.new_files: {connection: partner, since: now, every: 7m}}\nsteps: [{log: hello}]": host.VariantSQL,
		fmt.Sprintf(pollFormat, "shop"):   host.VariantSQL,
		fmt.Sprintf(pollFormat, "ledger"): host.VariantFull,
	} {
		files := fstest.MapFS{recipe.ProjectFile: {Data: []byte(projectSource)}, recipe.File("sample"): {Data: []byte(source)}}
		project, diagnostics := recipe.Load(files, "", host.Catalog())
		if diagnostics.HasErrors() {
			t.Fatal(diagnostics)
		}
		original := project.Plans["sample"]
		if actual := host.SelectVariant(original); actual != expected {
			t.Errorf("%s: variant is %s, expected %s", source, actual, expected)
		}
		for index, catalog := range catalogs {
			_, err := recipe.Decode(original.Encode(), catalog)
			if variant := host.Variant(index); (err == nil) != (variant >= expected) {
				t.Errorf("%s: decoding with the %s variant returned %v", source, variant, err)
			}
		}

		metadata, err := recipe.Decode(original.Outline().Encode(), catalogs[host.VariantCore])
		if err != nil {
			t.Fatalf("%s: decoding its metadata with the core variant: %v", source, err)
		}
		if poll := original.Trigger.Poll; poll != nil {
			actual := metadata.Trigger.Poll
			if actual.Connection != poll.Connection || actual.Batch != poll.Batch || metadata.Trigger.Schedule == nil {
				t.Errorf("%s: decoded poll is %+v, expected %+v", source, actual, poll)
			}
		}
	}
}
