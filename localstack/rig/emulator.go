package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The emulator is built outside go.mod, where it would hold aws-lambda-go back.
const (
	emulatorPackage = "github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie"
	emulatorVersion = "v0.0.0-20261030222936-bef5c4ba774d"
)

// Lambda would keep hundreds of processes, which one machine cannot.
const (
	// asyncWorkers is how many of a function's events run at once.
	asyncWorkers = 8
	idleAtMost   = 8 * time.Second
)

// taskRoot is the variable that tells a function where its package is.
const taskRoot = "LAMBDA_TASK_ROOT"

func installEmulator(ctx context.Context) (string, error) {
	if runtime.GOOS != "linux" {
		return "", fmt.Errorf("%w: Linux, which functions run on", ErrMissing)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "tadka", "rie-"+emulatorVersion, "aws-lambda-rie")
	if _, err = os.Stat(path); err != nil {
		_, err = output(ctx, []string{"GOBIN=" + filepath.Dir(path)}, "go", "install", emulatorPackage+"@"+emulatorVersion)
	}
	return path, err
}

// function is a pool of emulators, since each serves one invocation at a time.
type function struct {
	emulator string
	turns    chan struct{}
	logs     logBuffer

	mu  sync.Mutex
	env []string
	// code is zero once the function is deleted.
	code      functionCode
	sandboxes []*sandbox
}

type sandbox struct {
	address string
	code    functionCode
	process *os.Process
	// idleSince is zero during an invocation.
	idleSince time.Time
}

// configure sets the environment of the function's later sandboxes.
func (f *function) configure(name string, deployed Function, env []string) {
	env = append(env, "AWS_LAMBDA_FUNCTION_NAME="+name, fmt.Sprint("AWS_LAMBDA_FUNCTION_TIMEOUT=", deployed.Timeout))
	if deployed.Variables["AWS_LAMBDA_EXEC_WRAPPER"] != "" { // this machine's interpreters stand in for a managed runtime's
		env = append(env, "PATH="+os.Getenv("PATH"), "HOME="+os.Getenv("HOME"))
	}
	for variable, text := range deployed.Variables {
		env = append(env, variable+"="+text)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.env = env
}

func (f *function) invokeLater(payload []byte) {
	f.turns <- struct{}{}
	defer func() { <-f.turns }()
	f.invoke(payload)
}

// invoke gives the function's answer, or else an error as Lambda words it.
func (f *function) invoke(payload []byte) (answer []byte, failed bool) {
	answer, err := f.run(payload)
	if err != nil {
		answer = fmt.Appendf(nil, `{"errorType": "Sandbox.Failure", "errorMessage": %q}`, err.Error())
	}
	// The emulator sends no header to mark a function's error.
	var failure struct{ ErrorType, ErrorMessage string }
	if json.Unmarshal(answer, &failure) == nil && failure.ErrorType != "" {
		fmt.Fprintf(&f.logs, "FAILED %s\n", answer)
		return answer, true
	}
	return answer, false
}

func (f *function) run(payload []byte) ([]byte, error) {
	box, err := f.take()
	if err != nil {
		return nil, err
	}
	answer, err := box.call(payload)
	f.mu.Lock()
	defer f.mu.Unlock()
	box.idleSince = time.Now()
	time.AfterFunc(idleAtMost, f.tidy)
	f.discard(func(s *sandbox) bool { return s == box && (err != nil || s.code != f.code) })
	return answer, err
}

// discard ends some sandboxes. The caller holds the lock.
func (f *function) discard(unwanted func(*sandbox) bool) {
	f.sandboxes = slices.DeleteFunc(f.sandboxes, func(box *sandbox) bool {
		if !unwanted(box) {
			return false
		}
		box.signal(os.Kill)
		return true
	})
}

func (f *function) tidy() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.discard(func(box *sandbox) bool { return !box.idleSince.IsZero() && time.Since(box.idleSince) >= idleAtMost })
}

// replace gives the function another package. Running invocations keep the old one.
func (f *function) replace(code functionCode) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.code = code
	f.discard(func(box *sandbox) bool { return !box.idleSince.IsZero() })
}

func (f *function) busy() []*sandbox {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.sandboxes), func(box *sandbox) bool { return !box.idleSince.IsZero() })
}

// signal reaches the emulator, and the bootstrap that it started.
func (s *sandbox) signal(signal os.Signal) {
	processes := []*os.Process{s.process}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.process.Pid))
	for _, path := range threads {
		children, _ := os.ReadFile(path) // the thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			if process, err := os.FindProcess(pid); err == nil {
				processes = append(processes, process)
			}
		}
	}
	// An emulator that has been waited for refuses the signal, and its id may be another's by now.
	for _, process := range processes {
		if process.Signal(signal) != nil {
			return
		}
	}
}

func (s *sandbox) call(payload []byte) ([]byte, error) {
	reply, err := http.Post("http://"+s.address+"/2015-03-31/functions/function/invocations", "application/json", bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	if err == nil && (reply.StatusCode != http.StatusOK || !json.Valid(answer)) {
		err = fmt.Errorf("%s: %s", reply.Status, answer) // it timed out or died
	}
	return answer, err
}

func (f *function) take() (*sandbox, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.code == (functionCode{}) {
		return nil, errors.New("the function is gone")
	}
	for _, box := range f.sandboxes {
		if !box.idleSince.IsZero() {
			box.idleSince = time.Time{}
			return box, nil
		}
	}
	var failures error
	for range 3 { // something else may take a port between our finding it and its use
		box, err := f.start()
		if err == nil {
			f.sandboxes = append(f.sandboxes, box)
			return box, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

func (f *function) start() (*sandbox, error) {
	addresses, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(f.emulator, "--log-level", "error",
		"--runtime-interface-emulator-address", addresses[0], "--runtime-api-address", addresses[1], f.code.bootstrapPath)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = f.code.packageDirectory, append(slices.Clip(f.env), taskRoot+"="+f.code.packageDirectory), &f.logs, &f.logs, endWithParent()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			return nil, errors.Join(errors.New("the emulator did not start"), err)
		case <-time.After(5 * time.Millisecond):
			if conn, err := net.Dial("tcp", addresses[0]); err == nil {
				return &sandbox{address: addresses[0], code: f.code, process: cmd.Process}, conn.Close()
			}
		}
	}
}

// An emulator cannot be handed a listener. So its ports are taken in turn, from
// below the range in which the system gives them to others.
const firstPort, ports = 12_000, 20_000

var (
	portOffset = rand.N(int64(ports))
	portsTried atomic.Int64
)

func freeAddresses(n int) (addresses []string, err error) {
	for tries := 0; len(addresses) < n; tries++ {
		address := fmt.Sprint("127.0.0.1:", firstPort+(portOffset+portsTried.Add(1))%ports)
		if listener, err := net.Listen("tcp", address); err == nil {
			addresses = append(addresses, address)
			listener.Close()
		} else if tries > 100 {
			return nil, err
		}
	}
	return addresses, nil
}

func (f *function) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.code = functionCode{}
	f.discard(func(*sandbox) bool { return true })
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
