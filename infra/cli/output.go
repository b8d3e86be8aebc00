package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/text"
)

func (a *app) printJSON(v any) error { return workspace.WriteJSON(a.out, v) }

// notef tells the user something that is not the command's data.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.err, printable(fmt.Sprintf(format, args...)))
}

// printable keeps a job's data from acting on the terminal.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// oneLine is printable text on one line, of at most width characters.
func oneLine(s string, width int) string {
	return text.TruncateRunes(printable(text.CollapseWhitespace(s[:min(len(s), 8*width)])), width)
}

// printTable lines up rows of cells, which must each be on one line.
func (a *app) printTable(rows [][]string) error {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	err := w.Flush()
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(a.out, strings.TrimRight(line, " \n"))
	}
	return err
}

func clockTime(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format("2006-01-02 15:04:05")
}

func briefDuration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(10 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// terminalWidth is zero for a stream that is no terminal.
func terminalWidth(stream any) int {
	if file, ok := stream.(*os.File); ok {
		width, _, _ := term.GetSize(int(file.Fd()))
		return width
	}
	return 0
}

// statusLine is standard error, with a last line that a terminal rewrites.
type statusLine struct {
	mu    sync.Mutex
	w     io.Writer
	shown bool
}

func (s *statusLine) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown {
		fmt.Fprint(s.w, "\r\x1b[K")
	}
	s.shown = false
	return s.w.Write(p)
}

// show replaces the last line. Empty text clears it.
func (s *statusLine) show(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown || text != "" {
		fmt.Fprint(s.w, "\r\x1b[K", text)
	}
	s.shown = text != ""
}

// plainLog prints the engine's log for someone who is watching a command.
type plainLog struct{ w io.Writer }

func (plainLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (l plainLog) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l plainLog) WithGroup(string) slog.Handler                  { return l }

func (l plainLog) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	for attr := range record.Attrs {
		switch {
		case attr.Key == "recipe":
			line = attr.Value.String() + ": " + line
		case record.Level > slog.LevelInfo:
			line += " " + attr.String()
		}
	}
	_, err := fmt.Fprintln(l.w, printable(line))
	return err
}
