// Console is the Lambda runtime of the hosted console.
package main

import (
	"github.com/tadka/tadka/infra/aws/function"
	"github.com/tadka/tadka/infra/hostedconsole"
)

func main() { function.Start(hostedconsole.NewHandler) }
