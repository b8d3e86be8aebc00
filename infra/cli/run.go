package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/value"
)

func (a *app) runCommand() *cobra.Command {
	var input, save string
	var files []string
	command := &cobra.Command{
		Use:   "run RECIPE",
		Short: "Run one job and print its result as JSON",
		Long:  "Run one job and print its result as JSON. Locally the command stays until the job's descendants have ended.",
		Example: `  tadka run close-books --input events/close-books.json
  echo '{"name": "world"}' | tadka run greet --input -
  tadka run load-prices --file upload=prices.csv`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeRecipes,
		RunE: a.inSession(local.Runner, func(ctx context.Context, s *session, args []string) error {
			name, err := a.ResolveRecipe(s.Session, args[0])
			if err != nil {
				return err
			}
			given, err := a.readJSON(input)
			if err != nil {
				return err
			}
			if s.Host != nil {
				s.Host.ResumeCommandJobs(ctx)
			}
			s.StartHost()
			j, err := s.Run(ctx, name, func(blobs value.Blobs) (value.Value, error) { return a.withFiles(given, files, blobs) })
			if err != nil {
				return err
			}
			if j, err = a.follow(ctx, s, j); err != nil {
				return err
			}
			return a.printEnd(ctx, s, j, save)
		}),
	}
	command.Flags().StringVar(&input, "input", "", "the event, as a JSON `file`, or - for standard input")
	command.Flags().StringArrayVar(&files, "file", nil, "give a local file to a file parameter, as `NAME=PATH`")
	command.Flags().StringVar(&save, "save", "", "write the files of the result to this `folder`")
	return command
}

// withFiles streams the files of --file flags into the job, as fields of its event.
func (a *app) withFiles(given value.Value, flags []string, blobs value.Blobs) (value.Value, error) {
	record, isRecord := given.(*value.Record)
	if len(flags) == 0 {
		return given, nil
	} else if given == nil {
		record = value.NewRecord()
	} else if !isRecord {
		return nil, workspace.NewUsageError("--file needs the input to be a record, not %s", value.Describe(given))
	}
	for _, flag := range flags {
		name, path, ok := strings.Cut(flag, "=")
		if !ok {
			return nil, workspace.NewUsageError("write --file as NAME=PATH, not %s", flag)
		}
		content, err := a.openFile(path)
		if err != nil {
			return nil, err
		}
		file, err := value.NewFile(blobs, filepath.Base(path), cmp.Or(mime.TypeByExtension(filepath.Ext(path)), "application/octet-stream"), content)
		if content.Close(); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		record.Set(name, file)
	}
	return record, nil
}

// follow waits for a job's end, and locally for its descendants', showing progress.
func (a *app) follow(ctx context.Context, s *session, j *job.Job) (*job.Job, error) {
	id, isCommandRun, last, lastNote := j.ID, j.IsCommandRun, "", ""
	hadServer := s.Host != nil && s.Host.IsServerRunning()
	var err error
	for pause := time.Second; err == nil && !j.Status.Ended(); {
		if j, err = s.Engine.Client.AwaitJob(ctx, id, time.Now().Add(pause)); err != nil || j.Status.Ended() {
			break
		}
		if note := explainMissingServer(s, j, hadServer); note != "" && note != lastNote {
			lastNote = note
			a.notef("%s", note)
		}
		began := time.Now()
		words, _ := s.Progress(ctx, j) // progress is no reason to stop following
		pause = max(time.Second, 20*time.Since(began))
		if width := terminalWidth(a.err); width > 1 {
			s.status.show(oneLine(fmt.Sprintf("%s %s (%s)", j.Recipe, words, time.Since(j.AttemptCreatedAt.Time()).Round(time.Second)), width-1))
		} else if pause = max(pause, 5*time.Second); words != last {
			fmt.Fprintln(s.status, printable(fmt.Sprintf("%s: job %s is %s", j.Recipe, id, words)))
		}
		last = words
	}
	s.status.show("")
	if err == nil && s.Host != nil {
		if err = s.Engine.Client.AwaitDescendants(ctx, j); err == nil {
			s.Host.WaitUntilIdle(ctx)
		}
	}
	switch {
	case ctx.Err() == nil:
		return j, err
	case s.Host == nil:
		return nil, fmt.Errorf("interrupted; job %s goes on", id)
	}
	successor := "under `tadka serve`"
	if isCommandRun {
		successor = "at the next `tadka run` or `tadka serve`"
	}
	return nil, fmt.Errorf("interrupted; job %s goes on %s, unless you `tadka jobs cancel` it", id, successor)
}

// explainMissingServer says why j does not advance while no server runs, or returns "".
func explainMissingServer(s *session, j *job.Job, hadServer bool) string {
	switch {
	case s.Host == nil || s.Host.IsServerRunning():
	case j.IsInQueue():
		return fmt.Sprintf("Job %s waits for a slot of %s. The jobs before it go on only under `tadka serve`, unless a command started them; see `tadka jobs list --recipe %[2]s`.", j.ID, j.Recipe)
	case hadServer:
		return fmt.Sprintf("`tadka serve` has stopped. Unless it starts again, this command continues job %s itself, about a minute after the job is due.", j.ID)
	}
	return ""
}

// printEnd prints an ended job, and fails unless it succeeded.
func (a *app) printEnd(ctx context.Context, s *session, j *job.Job, save string) error {
	shown, err := s.Whole(ctx, j)
	switch {
	case err != nil:
		return err
	case a.json:
		err = a.printJSON(shown)
	case shown.Error == nil:
		err = a.printJSON(shown.Result)
	}
	if shown.Error != nil {
		a.notef("%s", explain(shown))
		return cmp.Or(err, workspace.ErrReported)
	}
	if shown.FailedCount > 0 {
		a.notef("Job %s went on past %s; `tadka jobs show %[1]s` lists them", j.ID, plural(shown.FailedCount, "failure"))
	}
	if shown.FailedChildren > 0 {
		a.notef("%s of job %s failed; `tadka jobs list --status failed` lists them", plural(shown.FailedChildren, "child job"), j.ID)
	}
	if err == nil && save != "" {
		return a.saveFiles(shown.Result.Value, save, map[string]bool{})
	}
	return err
}

func explain(j *ops.Job) string {
	if j.Status == job.Cancelled {
		return fmt.Sprintf("Job %s of %s was cancelled", j.ID, j.Recipe)
	}
	where := ""
	if j.Error.Step != "" {
		where = fmt.Sprintf(" at %s (line %d)", j.Error.Step, j.Error.Line)
	}
	return fmt.Sprintf("Job %s of %s failed%s: %s", j.ID, j.Recipe, where, j.Error.Message)
}

// saveFiles writes each file in v to a folder, under its own name.
func (a *app) saveFiles(v value.Value, folder string, saved map[string]bool) error {
	switch v := v.(type) {
	case *value.Record:
		return a.saveFiles(value.List(v.Values()), folder, saved)
	case value.Sequence:
		for item, err := range v.All() {
			if err = cmp.Or(err, a.saveFiles(item, folder, saved)); err != nil {
				return err
			}
		}
	case *value.File:
		path := filepath.Join(folder, filepath.Base(filepath.FromSlash("/"+v.Name)))
		if saved[path] {
			return fmt.Errorf("the result has two files named %s", v.Name)
		}
		saved[path] = true
		a.notef("Saving %s", path)
		return saveFile(v, path)
	}
	return nil
}

func saveFile(file *value.File, path string) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return cmp.Or(err, out.Close())
}
