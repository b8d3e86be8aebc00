package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/table"
	"github.com/tadka/tadka/shared/value"
)

func (a *app) tablesCommand() *cobra.Command {
	commands := []*cobra.Command{a.tablesSearch(), a.tablesExport(), a.tablesImport(), a.tablesDelete(), a.tablesRestore()}
	for _, command := range commands {
		command.ValidArgsFunction = a.completeTables
	}
	return parent("tables", "List, search, export, import and restore tables", append(commands, a.tablesList(), a.newTablesDiscardCommand())...)
}

func (a *app) completeTables(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	if p, err := a.LoadProject(); err == nil && p.Project != nil {
		for name := range p.Tables {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) tablesList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the tables with their keys and columns", Example: "  tadka tables list", Args: cobra.NoArgs,
		RunE: a.inSession(local.Observer, func(ctx context.Context, s *session, _ []string) error {
			if p := s.LocalProject; p != nil {
				for _, name := range slices.Sorted(maps.Keys(p.TableErrors)) {
					a.notef("The table %s is invalid: %v", name, p.TableErrors[name])
				}
			}
			tables, err := s.Tables(ctx)
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(tables)
			}
			rows := [][]string{{"TABLE", "KEY", "COLUMNS"}}
			for _, t := range tables {
				rows = append(rows, []string{t.Name, oneLine(strings.Join(t.Key, ", "), 60), oneLine(strings.Join(value.RecordOf(t.Columns...).FieldNames(), ", "), 100)})
			}
			return a.printTable(rows)
		}),
	}
}

// onRows makes the RunE of a command whose arguments are a table and its rows' values.
func (a *app) onRows(do func(ctx context.Context, s *session, name string, q ops.TableQuery) error) func(*cobra.Command, []string) error {
	return a.inSession(local.Observer, func(ctx context.Context, s *session, args []string) error {
		q, err := workspace.ParseRowQuery(args[1:])
		if err != nil {
			return err
		}
		return do(ctx, s, args[0], q)
	})
}

func (a *app) tablesSearch() *cobra.Command {
	var text string
	var deleted bool
	var unmask unmaskFlag
	var limit int
	command := &cobra.Command{
		Use: "search TABLE [COLUMN=VALUE…]", Aliases: []string{"show"}, Short: "Show the rows that match", Args: cobra.MinimumNArgs(1),
		Example: "  tadka tables search rates code=EUR\n  tadka tables search rates --deleted",
		RunE: a.onRows(func(ctx context.Context, s *session, name string, q ops.TableQuery) error {
			q.Text, q.Deleted, q.Reader = text, deleted, unmask.getReader()
			page, err := s.TableRows(ctx, name, q, limit)
			if err != nil {
				return explainMaskedRows(err)
			}
			if page.Next != "" {
				defer a.notef("There are more rows; raise --limit, or use `tadka tables export`")
			}
			return a.printRows(page, deleted)
		}),
	}
	command.Flags().StringVar(&text, "text", "", "only rows that hold this `text` in some column")
	command.Flags().BoolVar(&deleted, "deleted", false, "search the rows that can be restored")
	command.Flags().IntVar(&limit, "limit", 100, "the most rows to show")
	unmask.addTo(command)
	return command
}

// unmaskFlag is the value of --unmask.
type unmaskFlag struct{ isSet bool }

func (f *unmaskFlag) addTo(command *cobra.Command) {
	command.Flags().BoolVar(&f.isSet, "unmask", false, "print the rows even if the table holds masked data")
}

func (f *unmaskFlag) getReader() table.Reader {
	if f.isSet {
		return table.Owner
	}
	return table.Viewer
}

func explainMaskedRows(err error) error {
	if errors.Is(err, table.ErrMasked) {
		return fmt.Errorf("%w; add --unmask to print its rows", err)
	}
	return err
}

func (a *app) printRows(page ops.TablePage, deleted bool) error {
	records, lines := value.List{}, [][]string{value.RecordOf(page.Columns...).FieldNames()}
	if deleted {
		lines[0] = append(lines[0], "DELETED")
	}
	for _, row := range page.Rows {
		var cells []string
		for _, v := range row.Values.Values() {
			text, _ := value.Text(v) // a row holds no stored list
			cells = append(cells, oneLine(text, 60))
		}
		records, lines = append(records, row.Values), append(lines, append(cells, clockTime(row.DeletedAt)))
	}
	if a.json {
		return a.printJSON(value.JSON{Value: records})
	}
	return a.printTable(lines)
}

func (a *app) tablesExport() *cobra.Command {
	var unmask unmaskFlag
	command := &cobra.Command{
		Use: "export TABLE [COLUMN=VALUE…]", Short: "Print every row as CSV, or with --json as a list", Args: cobra.MinimumNArgs(1),
		Example: "  tadka tables export rates > rates.csv",
		RunE: a.onRows(func(ctx context.Context, s *session, name string, q ops.TableQuery) error {
			q.Reader = unmask.getReader()
			return explainMaskedRows(s.ExportTable(ctx, name, q, a.out, a.json))
		}),
	}
	unmask.addTo(command)
	return command
}

func (a *app) tablesImport() *cobra.Command {
	var file ops.TableImport
	var skipRows, footerRows int
	command := &cobra.Command{
		Use: "import TABLE FILE", Short: "Upsert the rows of a CSV or JSON file, or of - for standard input", Args: cobra.ExactArgs(2),
		Example: "  tadka tables import rates rates.csv\n  tadka --stack acme-production tables import rates rates.csv --replace",
		RunE: a.inSession(local.Observer, func(ctx context.Context, s *session, args []string) error {
			if file.Decimal != "" && file.Decimal != "point" && file.Decimal != "comma" {
				return workspace.NewUsageError("--decimal is point or comma, not %s", file.Decimal)
			} else if file.Totals != "" && file.Totals != "skip" && file.Totals != "keep" {
				return workspace.NewUsageError("--totals is skip or keep, not %s", file.Totals)
			}
			if !slices.Contains([]string{"", "double", "backslash", "none"}, file.Quote) {
				return workspace.NewUsageError("--quote is double, backslash or none, not %s", file.Quote)
			}
			if file.HeaderRow < 0 || skipRows < 0 {
				return workspace.NewUsageError("--header-row and --skip-rows cannot be negative")
			}
			content, err := a.openFile(args[1])
			if err != nil {
				return err
			}
			defer content.Close()
			if file.Data, err = io.ReadAll(io.LimitReader(content, value.MaxBytes+1)); err != nil {
				return err
			} else if len(file.Data) > value.MaxBytes {
				return fmt.Errorf("%s is over the limit of %d MB; import it in parts", args[1], value.MaxBytes>>20)
			}
			counts, err := s.ImportTable(ctx, args[0], file)
			if err != nil {
				if setting := table.FindAdvisedSetting(err); setting != "" {
					err = fmt.Errorf("%w, with the flag --%s", err, strings.ReplaceAll(setting, "_", "-"))
				}
				return fmt.Errorf("importing %s: %w", args[1], err)
			}
			return a.printDone(counts, "%s: %d added, %d updated, %d deleted", args[0], counts.Added, counts.Updated, counts.Deleted)
		}),
	}
	command.PreRun = func(*cobra.Command, []string) {
		if command.Flags().Changed("skip-rows") {
			file.SkipRows = &skipRows
		}
		if command.Flags().Changed("footer-rows") {
			file.FooterRows = &footerRows
		}
	}
	command.Flags().StringArrayVar(&file.Nulls, "nulls", nil, "a `text` that stands for an empty cell, such as n/a; repeat it for several")
	command.Flags().StringVar(&file.Separator, "separator", "", "the `character` between cells, or tab")
	command.Flags().IntVar(&file.HeaderRow, "header-row", 0, "the `number` of the header's row, from 1")
	command.Flags().IntVar(&skipRows, "skip-rows", 0, "the `number` of rows below the header that are not data")
	command.Flags().IntVar(&footerRows, "footer-rows", 0, "the `number` of non-empty rows at the end that are not data")
	command.Flags().StringVar(&file.Quote, "quote", "", "the quoting `style`: double, backslash or none")
	command.Flags().BoolVar(&file.Ragged, "ragged", false, "accept rows with fewer or more cells than the header")
	command.Flags().BoolVar(&file.Replace, "replace", false, "delete the rows that the file lacks")
	command.Flags().StringVar(&file.Encoding, "encoding", "", "the CSV file's `encoding`, such as windows-1252")
	command.Flags().StringVar(&file.Decimal, "decimal", "", "the decimal `mark`, point or comma, if the file leaves it in doubt")
	command.Flags().StringVar(&file.Totals, "totals", "", "`skip` or keep a last row that is labelled Total")
	command.Flags().StringVar(&file.RepeatedHeader, "repeated-header", "", "`skip` or keep a row that equals the header")
	command.Flags().StringVar(&file.DateFormat, "date-format", "", "the `format` of dates, such as DD/MM/YYYY, if the file leaves it in doubt")
	return command
}

func (a *app) printDone(data any, format string, args ...any) error {
	if a.json {
		return a.printJSON(data)
	}
	a.notef(format, args...)
	return nil
}

func (a *app) tablesDelete() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use: "delete TABLE [COLUMN=VALUE…]", Short: "Delete rows, which can be restored until retention ends", Args: cobra.MinimumNArgs(1),
		Example: "  tadka tables delete rates code=EUR\n  tadka tables delete rates --all",
		RunE: a.onRows(func(ctx context.Context, s *session, name string, q ops.TableQuery) error {
			if all == (q.Where.Len() > 0) {
				return workspace.NewUsageError("choose rows with either COLUMN=VALUE or --all")
			}
			count, err := s.DeleteRows(ctx, name, q)
			if err != nil {
				return err
			}
			return a.printDone(map[string]int{"count": count}, "Deleted %s; `tadka tables restore` brings them back", plural(count, "row"))
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "delete every row")
	return command
}

func (a *app) tablesRestore() *cobra.Command {
	var since, until string
	var all bool
	command := &cobra.Command{
		Use: "restore TABLE [COLUMN=VALUE…]", Short: "Bring back deleted rows whose key is not in use again", Args: cobra.MinimumNArgs(1),
		Example: "  tadka tables restore rates code=EUR\n  tadka tables restore rates --since 2h",
		RunE: a.onRows(func(ctx context.Context, s *session, name string, q ops.TableQuery) (err error) {
			if !all && q.Where.Len() == 0 && since+until == "" {
				return workspace.NewUsageError("choose rows with COLUMN=VALUE, --since, --until or --all")
			}
			for at, text := range map[*time.Time]string{&q.Since: since, &q.Until: until} {
				if text != "" {
					if *at, err = ops.ParseTime(text, time.Now()); err != nil {
						return workspace.UsageError{Err: err}
					}
				}
			}
			done, err := s.RestoreRows(ctx, name, q)
			if err != nil {
				return err
			}
			return a.printDone(done, "Restored %s, and skipped %d whose key is in use", plural(done.Count, "row"), done.Skipped)
		}),
	}
	command.Flags().StringVar(&since, "since", "", "only rows deleted since this `time`, or this long ago")
	command.Flags().StringVar(&until, "until", "", "only rows deleted until this `time`, or this long ago")
	command.Flags().BoolVar(&all, "all", false, "restore every row")
	return command
}

func (a *app) newTablesDiscardCommand() *cobra.Command {
	return &cobra.Command{
		Use: "discard TABLE", Short: "Delete the rows of a table that is no longer declared", Args: cobra.ExactArgs(1),
		Long: `Delete the rows of a table that is no longer declared, so that a new table can be used.
Until retention ends, declaring the table again lets ` + "`tadka tables restore`" + ` bring them back.

If TABLE is a former name of a declared table, no row is deleted, and the name is free for a new table.`,
		Example: "  tadka tables discard old_rates",
		RunE: a.inSession(local.Observer, func(ctx context.Context, s *session, args []string) error {
			discarded, err := s.DiscardTable(ctx, args[0])
			if err != nil {
				return err
			}
			if discarded.FormerNameOf != "" {
				return a.printDone(discarded, "%s no longer refers to the rows of %s", args[0], discarded.FormerNameOf)
			}
			return a.printDone(discarded, "Deleted %s of %s", plural(discarded.Count, "row"), args[0])
		}),
	}
}
