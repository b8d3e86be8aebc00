// Package docs is the manual, for programs that show it.
package docs

import "embed"

// Pages holds each page as NAME.md.
//
//go:embed *.md
var Pages embed.FS
