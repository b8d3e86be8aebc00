//go:build unix

package localstack

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/tadka/tadka/localstack/rig"
)

// releaseCommit is the last release that writes format 1.
const releaseCommit = "da2f6b5f783fd1a68c5bc0ac222c1a2855e980d9"

// buildRelease returns the path of releaseCommit's tadka, which has its bootstrap
// beside it. The error wraps rig.ErrMissing if the repository lacks the commit.
func buildRelease() (string, error) {
	cacheDirectory, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	releaseDirectory := filepath.Join(cacheDirectory, "tadka", "release-"+releaseCommit+"-"+runtime.GOARCH)
	program := filepath.Join(releaseDirectory, "tadka")
	_, err = os.Stat(program)
	if err == nil {
		return program, nil
	}
	sourceDirectory := filepath.Join(scratch, "release")
	err = extractRelease(sourceDirectory)
	if err != nil {
		return "", err
	}
	// tadka is built last, so its presence means that the cache entry is complete.
	for _, target := range []struct{ name, packagePath string }{{"tadka-bootstrap-" + runtime.GOARCH, "./infra/cmd/bootstrap"}, {"tadka", "./infra/cmd/tadka"}} {
		outputPath := filepath.Join(releaseDirectory, target.name)
		temporaryPath := fmt.Sprint(outputPath, ".", os.Getpid())
		_, err = runTool(sourceDirectory, []string{"CGO_ENABLED=0", "GOWORK=off"},
			"go", "build", "-buildvcs=false", "-tags=lambda.norpc", "-ldflags=-s -w", "-o", temporaryPath, target.packagePath)
		if err != nil {
			return "", err
		}
		err = os.Rename(temporaryPath, outputPath)
		if err != nil {
			return "", err
		}
	}
	return program, nil
}

// extractRelease writes the tree of releaseCommit to outputDirectory.
func extractRelease(outputDirectory string) error {
	archive, err := runTool("..", nil, "git", "archive", "--format=zip", releaseCommit)
	if err != nil {
		return fmt.Errorf("%w: commit %.7s in the Git history (%w)", rig.ErrMissing, releaseCommit, err)
	}
	tree, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	return os.CopyFS(outputDirectory, tree)
}

// runTool runs name in workingDirectory and returns its standard output. An error includes its standard error.
func runTool(workingDirectory string, env []string, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = workingDirectory, append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w: %s", name, args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return output, nil
}
