package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tadka/tadka/infra/cli"
)

func TestCursorAndConnectionsOnADatabase(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"project.yaml":      "name: p\nconnections:\n  shop: {sqlite: {path: shop.db}}\n  gone: {postgres: {url: {secret: TADKA_TEST_UNSET_URL}}}\n",
		"watch/recipe.yaml": "trigger:\n  sql.new_rows: {connection: shop, table: t, since: beginning, every: 1m}\nsteps:\n  - log: hi\n",
		"fill/recipe.yaml": `trigger: function
steps:
  - sql.execute: {connection: shop, sql: "create table t (id integer primary key, price decimal(8,2))"}
  - transaction: shop
    steps:
      - sql.upsert: {connection: shop, table: t, key: [id], rows: [{id: 1, price: 0.1}, {id: 41, price: 0.2}]}
  - id: read
    sql.select: {connection: shop, table: t, where: "id in (${[1, 41]})"}
  - collection.load: {name: t, rows: =read.rows}
  - sleep: 1ms
  - id: added
    collection.query: {sql: select sum(price) as total from t}
  - return: =added.rows.first
`,
	} {
		path := filepath.Join(dir, "functions", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"run fill", 0, `"total": 0.3`},
		{"cursor show", 0, "watch set by the next poll 0"},
		{"cursor reset watch --since now", 0, "watch 41 0"},
		{"cursor show watch --json", 0, `"key": 41`},
		{"cursor reset watch", 0, "watch beginning 0"},
		{"cursor reset watch --since soon", 2, "--since must be"},
		{"cursor show fill", 2, "is not a poll"},
		{"connections test shop", 0, "shop sqlite ok"},
		{"connections test", 1, "TADKA_TEST_UNSET_URL"},
		{"connections test shp", 2, "there are: gone, shop"},
	} {
		var out strings.Builder
		status := cli.Main(append([]string{"-C", dir}, strings.Fields(c.args)...), strings.NewReader(""), &out, &out)
		if status != c.status || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), c.want) {
			t.Errorf("tadka %s: status %d, want %d and %q in:\n%s", c.args, status, c.status, c.want, &out)
		}
	}
}
