// Package builtin embeds the connector files that come with Tadka. A Lambda
// runtime links only FallbackFiles, since a plan carries the definitions that it uses.
package builtin

import "embed"

// Files has NAME.yaml for each connector. Each declares or extends the kind of connection NAME.
//
//go:embed *.yaml
var Files embed.FS

// FallbackFiles are those of Files that plans stored by the first release use without a definition.
// Such a plan runs their current version, so they must keep the inputs and outputs that it had.
//
//go:embed jira.yaml slack.yaml
var FallbackFiles embed.FS
