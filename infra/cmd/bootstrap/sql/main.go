// SQL is the Lambda runtime with every connector except Oracle.
package main

import (
	"github.com/tadka/tadka/infra/aws/function"
	"github.com/tadka/tadka/infra/host/database"
)

func main() { function.Main(database.NewCatalog()) }
