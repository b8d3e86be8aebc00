package core

import (
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/code"
	"github.com/tadka/tadka/shared/connector/csv"
	"github.com/tadka/tadka/shared/connector/email"
	"github.com/tadka/tadka/shared/connector/excel"
	"github.com/tadka/tadka/shared/connector/http"
	"github.com/tadka/tadka/shared/connector/json"
	"github.com/tadka/tadka/shared/connector/lambda"
	"github.com/tadka/tadka/shared/connector/llm"
	"github.com/tadka/tadka/shared/connector/s3"
	"github.com/tadka/tadka/shared/connector/salesforce"
	"github.com/tadka/tadka/shared/connector/sftp/sftpspec"
	"github.com/tadka/tadka/shared/connector/snowflake"
	"github.com/tadka/tadka/shared/connector/sql/pollspec"
	"github.com/tadka/tadka/shared/connector/storage"
	"github.com/tadka/tadka/shared/connector/x12"
	"github.com/tadka/tadka/shared/connector/xml"
	"github.com/tadka/tadka/shared/table"
)

// ListConnectors returns the connectors that link no database driver, tar, SSH or OpenPGP.
func ListConnectors() []action.Connector {
	return []action.Connector{
		http.Connector(),
		x12.Connector(),
		s3.Connector(),
		storage.Connector(),
		xml.Connector(),
		json.Connector(),
		excel.Connector(),
		table.Connector(),
		csv.Connector(),
		email.Connector(),
		salesforce.Connector(),
		snowflake.Connector(),
		lambda.Connector(),
		llm.Connector(),
		code.Connector(),
	}
}

// NewCatalog returns the catalog of the core variant. It includes the SQL and SFTP
// polls without their connection kinds, so the plan metadata of those polls decodes.
func NewCatalog() *action.Catalog {
	polls := []*action.Poll{sftpspec.Family.DefinePoll()}
	for _, poll := range []action.Poll{pollspec.NewRows, pollspec.ChangedRows} {
		poll.Connections = []string{"sql"} // a poll has a `connection` setting only if this is not empty
		polls = append(polls, &poll)
	}
	return action.NewCatalog(append(ListConnectors(), action.Connector{Polls: polls})...)
}
