// Package database adds collections, archives, SFTP, PGP and every SQL driver except Oracle's to the core connectors.
package database

import (
	"github.com/tadka/tadka/infra/host/core"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/archive"
	"github.com/tadka/tadka/shared/connector/collection"
	"github.com/tadka/tadka/shared/connector/pgp"
	"github.com/tadka/tadka/shared/connector/sftp"
	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/connector/sql/mysql"
	"github.com/tadka/tadka/shared/connector/sql/postgres"
	"github.com/tadka/tadka/shared/connector/sql/sqlite"
	"github.com/tadka/tadka/shared/connector/sql/sqlserver"
)

// NewCatalog returns the catalog of the sql variant, with extraDialects added.
func NewCatalog(extraDialects ...*sql.Dialect) *action.Catalog {
	dialects := append([]*sql.Dialect{postgres.Dialect, postgres.RedshiftDialect, mysql.Dialect, sqlserver.Dialect}, extraDialects...)
	dialects = append(dialects, sqlite.Dialect)
	return action.NewCatalog(append(core.ListConnectors(), sql.Connector(dialects...), collection.Connector(), archive.Connector(), sftp.Connector(), pgp.Connector())...)
}
