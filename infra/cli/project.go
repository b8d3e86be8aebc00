package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// completeRecipes offers the project's recipes to a shell.
func (a *app) completeRecipes(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	if p, err := a.LoadProject(); err == nil && p.Project != nil {
		return p.Names(), cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

// openFile opens a file that the user named, in the current folder or else the one given by -C.
func (a *app) openFile(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(a.in), nil
	}
	file, err := os.Open(path)
	if err == nil {
		return file, nil
	}
	if file, inProject := os.Open(filepath.Join(a.Dir, path)); inProject == nil && !filepath.IsAbs(path) {
		return file, nil
	}
	return nil, workspace.UsageError{Err: err}
}

// readJSON reads the file of an --input flag. No file is null.
func (a *app) readJSON(path string) (value.Value, error) {
	if path == "" {
		return nil, nil
	}
	file, err := a.openFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, value.MaxBytes+1))
	if len(data) > value.MaxBytes {
		err = fmt.Errorf("it is over the limit of %d MB; give it to a file parameter with --file", value.MaxBytes>>20)
	}
	if err == nil {
		data, err = text.Decode(data, "")
	}
	var v value.Value
	if err == nil {
		v, err = value.ParsePagedJSON(data)
	}
	if path == "-" {
		path = "standard input"
	}
	if err != nil {
		return nil, workspace.NewUsageError("%s: %w", path, err)
	}
	return v, nil
}
