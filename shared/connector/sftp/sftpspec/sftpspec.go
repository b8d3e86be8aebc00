// Package sftpspec declares the sftp actions and poll without linking SSH, so that
// a runtime with no sftp connection can decode the metadata of their plans.
package sftpspec

import "github.com/tadka/tadka/shared/connector/filestore"

// Family is the sftp connector without its connection kind.
var Family = filestore.Family{Name: "sftp", Kinds: []string{"sftp", "folder"}, ExampleConnection: "partner"}
