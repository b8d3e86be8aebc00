package codepool

import (
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/code"
)

//go:embed adapters/*.py adapters/*.rb adapters/*.cjs
var adapterFiles embed.FS

// adapterArguments are each interpreter's options, and last the adapter's file name.
var adapterArguments = map[string][]string{
	"python":     {"-B", "-u", "-X", "utf8", "adapter.py"},
	"javascript": {"--experimental-vm-modules", "--disable-warning=ExperimentalWarning", "adapter.cjs"},
	"ruby":       {"-E", "UTF-8", "adapter.rb"},
}

const (
	memoryCheckInterval = 50 * time.Millisecond
	// exitTimeout bounds the wait for the last output of a killed process, whose pipe a daemon may hold open.
	exitTimeout = time.Second
)

// ErrNoInterpreter is wrapped by the error for a language whose interpreter is not installed.
var ErrNoInterpreter = errors.New("is not installed")

// process is an interpreter that runs an adapter. One goroutine uses it at a time.
type process struct {
	language code.Language
	tree     *processTree
	// directory holds the adapter and the working directory.
	directory string
	requests  *os.File
	output    *os.File
	frames    <-chan frame
	// exited is closed once exitState is set.
	exited    chan struct{}
	exitState *os.ProcessState

	// jobID names the job whose state the process holds, if any.
	jobID     string
	idleTimer *time.Timer
}

func findInterpreter(language code.Language) (string, error) {
	for _, name := range language.Executables {
		path, err := exec.LookPath(name)
		if err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s %w: %s.run needs the program %s on the PATH", language.Title, ErrNoInterpreter, language.Name, language.Executables[0])
}

// startProcess returns once the adapter is ready for a request.
func startProcess(ctx context.Context, language code.Language, projectDirectory string) (*process, error) {
	interpreterPath, err := findInterpreter(language)
	if err != nil {
		return nil, err
	}
	directory, err := os.MkdirTemp("", "tadka-code-")
	if err != nil {
		return nil, err
	}
	p := &process{language: language, directory: directory, exited: make(chan struct{})}
	err = p.launchAdapter(interpreterPath, projectDirectory)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w", interpreterPath, err), os.RemoveAll(directory))
	}
	_, err = p.awaitFrame(ctx, 0)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", interpreterPath, err)
	}
	return p, nil
}

func (p *process) getWorkingDirectory() string { return filepath.Join(p.directory, "work") }

func (p *process) launchAdapter(interpreterPath, projectDirectory string) error {
	adapters, _ := fs.Sub(adapterFiles, "adapters") // the name is valid
	err := errors.Join(os.CopyFS(p.directory, adapters), os.Mkdir(p.getWorkingDirectory(), 0o700))
	if err != nil {
		return err
	}
	adapterInput, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	defer adapterInput.Close()
	output, adapterOutput, err := os.Pipe()
	if err != nil {
		return errors.Join(err, requests.Close())
	}
	defer adapterOutput.Close()

	delimiter := rand.Text()
	command := exec.Command(interpreterPath, adapterArguments[p.language.Name]...)
	adapterName := &command.Args[len(command.Args)-1]
	*adapterName = filepath.Join(p.directory, *adapterName)
	command.Args = append(command.Args, delimiter, projectDirectory, p.getWorkingDirectory())
	// A version manager selects the interpreter by the directory in which it starts.
	command.Dir, command.Env = projectDirectory, buildEnvironment(p.getWorkingDirectory())
	command.Stdin, command.Stdout, command.Stderr = adapterInput, adapterOutput, adapterOutput
	p.tree, err = startProcessTree(command, p.directory)
	if err != nil {
		return errors.Join(err, requests.Close(), output.Close())
	}
	p.requests, p.output, p.frames = requests, output, readFrames(output, delimiter)
	go func() {
		_ = command.Wait() // ProcessState describes a failure
		p.tree.kill()
		_ = output.SetReadDeadline(time.Now().Add(exitTimeout))
		p.exitState = command.ProcessState
		close(p.exited)
	}()
	return nil
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// terminate kills the interpreter and its descendants, and returns their unread log.
func (p *process) terminate() (log string) {
	p.tree.kill()
	<-p.exited
	for remaining := range p.frames {
		log += remaining.log
	}
	_ = errors.Join(p.requests.Close(), p.output.Close(), os.RemoveAll(p.directory)) // nothing depends on them
	return log
}

// resetState discards the state of the last job, and the files that it left.
func (p *process) resetState(ctx context.Context) error {
	_, err := p.requests.WriteString("\n")
	if err == nil {
		_, err = p.awaitFrame(ctx, 0)
	}
	if err != nil {
		return err
	}
	p.jobID = ""
	entries, err := os.ReadDir(p.getWorkingDirectory())
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(p.getWorkingDirectory(), entry.Name())))
	}
	return err
}

func (p *process) runRequest(ctx context.Context, request *action.CodeRequest) (action.CodeResponse, error) {
	line, err := json.Marshal(request)
	if err != nil {
		return action.CodeResponse{}, err
	}
	p.jobID = request.JobID
	go p.requests.Write(append(line, '\n')) //nolint:errcheck // it fails only if the process exits, which awaitFrame reports
	received, err := p.awaitFrame(ctx, request.MemoryMB)
	response := action.CodeResponse{Log: received.log}
	switch {
	case err != nil:
	case received.kind == frameResult:
		response.Result = received.payload
	case received.kind == frameException:
		err = json.Unmarshal(received.payload, &response.Exception)
	default:
		p.terminate()
		err = fmt.Errorf("%s exited before the code returned", p.language.Title)
	}
	return response, err
}

// awaitFrame terminates the process if it returns an error. A memoryMB of 0 is no limit.
func (p *process) awaitFrame(ctx context.Context, memoryMB int) (frame, error) {
	ticker := time.NewTicker(memoryCheckInterval)
	defer ticker.Stop()
	for {
		select {
		case received := <-p.frames:
			if received.kind != "" {
				return received, nil
			}
			p.terminate()
			if received.err != nil {
				return received, received.err
			}
			return received, fmt.Errorf("%s ended with %s before the code returned%s", p.language.Title, p.exitState, formatLastOutput(received.log))
		case <-ctx.Done():
			return frame{log: p.terminate()}, ctx.Err()
		case <-ticker.C:
			if memoryMB > 0 && p.tree.measureMemory() > int64(memoryMB)<<20 {
				return frame{log: p.terminate()}, action.Errorf("limit", "the code exceeded its memory limit of %d MB; raise the step's memory", memoryMB)
			}
		}
	}
}

// formatLastOutput returns the end of log as the suffix of an error message.
func formatLastOutput(log string) string {
	const maxBytes = 500
	log = strings.TrimSpace(log)
	if log == "" {
		return ""
	}
	return "; its last output was: " + strings.ToValidUTF8(log[max(len(log)-maxBytes, 0):], "")
}
