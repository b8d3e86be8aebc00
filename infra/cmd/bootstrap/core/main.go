// Core is the Lambda runtime with no SQL driver, collections, archives, SFTP or PGP.
package main

import (
	"github.com/tadka/tadka/infra/aws/function"
	"github.com/tadka/tadka/infra/host/core"
)

func main() { function.Main(core.NewCatalog()) }
