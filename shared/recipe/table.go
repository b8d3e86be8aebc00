package recipe

import (
	"errors"
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/source"
)

// compileTables sets Tables, with nil for each invalid table, and TableErrors.
func (c *compiler) compileTables(n *source.Node) {
	c.Tables, c.TableErrors = map[string]*action.Table{}, map[string]error{}
	newNames := map[string]string{} // by renamed_from
	for _, pair := range n.Entries() {
		name, errorCount, earlier := pair.Key.Text, c.doc.ErrorCount, c.doc.Diagnostics()
		table := c.compileTable(pair.Key, pair.Value)
		renamedFrom := pair.Value.Get("renamed_from")
		table.RenamedFrom = renamedFrom.AsText()
		switch oldName := table.RenamedFrom; {
		case !renamedFrom.Is(source.Scalar):
		case !plainName.MatchString(oldName):
			renamedFrom.Errorf("renamed_from must be a table's name, which has only letters, digits, - and _")
		case n.Get(oldName) != nil:
			renamedFrom.Errorf("renamed_from is %s, which is still declared; it must be a name that is no longer in tables", oldName)
		case newNames[oldName] != "":
			renamedFrom.Errorf("the table %s also has renamed_from: %s; only one table can have its rows", newNames[oldName], oldName)
		default:
			newNames[oldName] = name
		}
		c.Tables[name] = table
		if c.doc.ErrorCount > errorCount {
			c.Tables[name], c.TableErrors[name] = nil, findNewError(c.doc.Diagnostics(), earlier)
		}
	}
}

// findNewError returns the first error in diagnostics that is not in earlier.
func findNewError(diagnostics, earlier source.Diagnostics) error {
	for _, diagnostic := range diagnostics {
		if diagnostic.Severity == source.SeverityError && !slices.Contains(earlier, diagnostic) {
			return errors.New(diagnostic.String())
		}
	}
	return errors.New(ProjectFile + " has too many errors to list; run `tadka check`")
}

// compileTable compiles one entry of `tables`.
func (c *compiler) compileTable(name, n *source.Node) *action.Table {
	before := c.doc.ErrorCount
	if !plainName.MatchString(name.Text) {
		name.Errorf("a table's name may hold only letters, digits, - and _")
	}
	what := "the table " + name.Text
	n.Only(what, "key", "columns", "seed", "description", "renamed_from", "mask")
	table := &action.Table{Name: name.Text, IsMasked: n.Get("mask").AsBool()}
	table.IsNeverMasked = n.Get("mask") != nil && !table.IsMasked
	columns := n.Need(what, "columns")
	schema := sampler(c.loader.sample).record(columns)
	if schema != nil {
		table.Columns = schema.Fields
	}
	if columns != nil && len(table.Columns) == 0 && c.doc.ErrorCount == before {
		columns.GetHead().Errorf("%s needs at least one column", what)
	}
	for _, key := range n.Get("key").AsList() {
		switch column, found := schema.Field(key.AsText()); {
		case schema == nil || !key.Is(source.Scalar):
		case !found:
			key.Errorf("%s is not a column of %s%s", key.Text, name.Text, c.doc.SuggestOrListNames(key.Text, schema.FieldNames()))
		case column.Optional:
			key.Errorf("the key column %s cannot be optional", key.Text)
		case !readsAsText(column.Type):
			key.Errorf("the key column %s cannot be %s", key.Text, kindPhrase(column.Type))
		case slices.Contains(table.Key, key.Text):
			key.Errorf("%s is in the key twice", key.Text)
		}
		table.Key = append(table.Key, key.Text)
	}
	c.compileSeed(n.Get("seed"), table)
	return table
}

// compileSeed accepts a path, or a mapping of `file` and CSV settings.
func (c *compiler) compileSeed(n *source.Node, table *action.Table) {
	file := n
	if n.Is(source.Mapping) {
		n.Only("seed", "file", "separator", "decimal", "date_format", "totals", "repeated_header", "nulls", "header_row", "skip_rows", "footer_rows", "quote", "ragged")
		file = n.Need("seed", "file")
		table.SeedOptions = action.CSVOptions{
			Separator: n.Get("separator").AsText(), Decimal: n.Get("decimal").AsChoice("point", "comma"),
			DateFormat: n.Get("date_format").AsText(), Totals: n.Get("totals").AsChoice("skip", "keep"),
			HeaderRow: n.Get("header_row").AsInt(1, unlimited), Ragged: n.Get("ragged").AsBool(),
			Quote: n.Get("quote").AsChoice("double", "backslash", "none"), RepeatedHeader: n.Get("repeated_header").AsChoice("skip", "keep"),
		}
		for _, item := range n.Get("nulls").AsList() {
			table.SeedOptions.Nulls = append(table.SeedOptions.Nulls, item.AsText())
		}
		if skipRows := n.Get("skip_rows"); skipRows != nil {
			table.SeedOptions.SkipRows = new(skipRows.AsInt(0, unlimited))
		}
		if footerRows := n.Get("footer_rows"); footerRows != nil {
			table.SeedOptions.FooterRows = new(footerRows.AsInt(0, unlimited))
		}
	}
	if file.AsText() != "" {
		table.Seed, _ = c.readNamed(file)
	}
}
