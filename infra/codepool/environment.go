package codepool

import (
	"os"
	"slices"
	"strings"
)

// inheritedVariables locate interpreters, libraries and certificates. No other variable reaches the code.
var inheritedVariables = []string{
	"PATH", "HOME", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"SYSTEMROOT", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA",
	"PYTHONHOME", "PYTHONPATH", "VIRTUAL_ENV", "PYENV_ROOT", "PYENV_VERSION",
	"NODE_PATH", "NODE_EXTRA_CA_CERTS",
	"GEM_HOME", "GEM_PATH", "RUBYLIB", "RBENV_ROOT", "RBENV_VERSION",
	"ASDF_DATA_DIR", "MISE_DATA_DIR",
}

func buildEnvironment(temporaryDirectory string) []string {
	environment := slices.DeleteFunc(os.Environ(), func(assignment string) bool {
		name, _, _ := strings.Cut(assignment, "=")
		return !slices.Contains(inheritedVariables, strings.ToUpper(name))
	})
	return append(environment, "LANG=C.UTF-8", "TZ=UTC", "TMPDIR="+temporaryDirectory, "TEMP="+temporaryDirectory)
}
