//go:build unix

package localstack

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// clockOffsetVariable names the environment variable whose duration is added to time.Now.
const clockOffsetVariable = "TADKA_TEST_CLOCK_OFFSET"

// offsetClockSource is added to the standard library's package time. Its Now has
// no monotonic reading, so Since, Until and context deadlines apply the offset too.
const offsetClockSource = `package time

import "syscall"

var clockOffset = readClockOffset()

func readClockOffset() Duration {
	text, _ := syscall.Getenv("` + clockOffsetVariable + `")
	offset, err := ParseDuration(text)
	if err != nil {
		panic("` + clockOffsetVariable + `: " + err.Error())
	}
	return offset
}

// Now returns the system time plus clockOffset, with no monotonic reading.
func Now() Time { return readSystemClock().Round(0).Add(clockOffset) }
`

// buildOffsetClockProgram builds the current tadka with an overlay on package time,
// and returns its path. Timeouts, retention, row expiry and timers then all follow
// clockOffsetVariable, with no change to the product or to a stored byte.
var buildOffsetClockProgram = sync.OnceValues(func() (string, error) {
	output, err := runTool(".", nil, "go", "env", "GOROOT")
	if err != nil {
		return "", err
	}
	// Go rejects an overlay beneath GOMODCACHE, where a downloaded toolchain is, so GOROOT is a symlink.
	goroot := filepath.Join(scratch, "goroot")
	err = os.Symlink(strings.TrimSpace(string(output)), goroot)
	if err != nil {
		return "", err
	}
	overlayPath, err := writeClockOverlay(filepath.Join(goroot, "src", "time"), filepath.Join(scratch, "overlay"))
	if err != nil {
		return "", err
	}
	const name = "tadka-offset-clock"
	return binary(name), goBuild(name, "../infra/cmd/tadka", "GOROOT="+goroot, "GOFLAGS='-overlay="+overlayPath+"'")
})

// writeClockOverlay writes the replacements for packageDirectory to outputDirectory,
// and returns the path of the file for `go build -overlay`.
func writeClockOverlay(packageDirectory, outputDirectory string) (string, error) {
	const declaration = "\nfunc Now() Time {"
	source, err := os.ReadFile(filepath.Join(packageDirectory, "time.go"))
	if err != nil {
		return "", err
	}
	if !bytes.Contains(source, []byte(declaration)) {
		return "", fmt.Errorf("time.go in %s does not contain %q", packageDirectory, declaration)
	}
	overlayFiles := files{
		"time.go":         strings.Replace(string(source), declaration, "\nfunc readSystemClock() Time {", 1),
		"offset_clock.go": offsetClockSource,
	}
	replacements := map[string]string{}
	for name := range overlayFiles {
		replacements[filepath.Join(packageDirectory, name)] = filepath.Join(outputDirectory, name)
	}
	overlay, err := json.Marshal(fields{"Replace": replacements})
	if err != nil {
		return "", err
	}
	overlayFiles["overlay.json"] = string(overlay)
	return filepath.Join(outputDirectory, "overlay.json"), overlayFiles.write(outputDirectory)
}
