package sqlserver

import (
	"cmp"
	"context"
	dbsql "database/sql"
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

func openPool(address *url.URL, _ *time.Location) (*dbsql.DB, error) {
	config, err := msdsn.Parse(address.String())
	if err != nil {
		return nil, err
	}
	connector, err := newConnector(config)
	if err != nil {
		return nil, err
	}
	// A server whose default is NOCOUNT would report no count for a script.
	connector.SessionInitSQL = "set nocount off; set xact_abort off"
	return dbsql.OpenDB(connector), nil
}

// newConnector implements two of the values of fedauth. The driver's azuread package would add the Azure SDK to every binary.
func newConnector(config msdsn.Config) (*mssql.Connector, error) {
	method := config.Parameters["fedauth"]
	switch strings.ToLower(method) {
	case "":
		return mssql.NewConnectorConfig(config), nil
	case "activedirectoryserviceprincipalaccesstoken":
		return mssql.NewSecurityTokenConnector(config, func(context.Context) (string, error) { return config.Password, nil })
	case "activedirectoryserviceprincipal", "activedirectoryapplication":
		return mssql.NewActiveDirectoryTokenConnector(config, mssql.FedAuthADALWorkflowPassword, func(ctx context.Context, resource, authority string) (string, error) {
			return requestToken(ctx, config, resource, authority)
		})
	}
	return nil, fmt.Errorf("fedauth=%s is not supported; use ActiveDirectoryServicePrincipal or ActiveDirectoryServicePrincipalAccessToken", method)
}

// requestToken uses the client credentials grant. The server names resource, and authority, which ends with its tenant.
// config.User is CLIENT_ID or CLIENT_ID@TENANT_ID.
func requestToken(ctx context.Context, config msdsn.Config, resource, authority string) (string, error) {
	endpoint, err := url.Parse(authority)
	if err != nil || endpoint.Scheme != "https" {
		return "", fmt.Errorf("the server names the token authority %q, which is not an https URL", authority)
	}
	clientID, tenant, _ := strings.Cut(config.User, "@")
	endpoint.Path = path.Join("/", cmp.Or(tenant, endpoint.Path), "oauth2/v2.0/token")
	credentials := clientcredentials.Config{
		ClientID: clientID, ClientSecret: config.Password, TokenURL: endpoint.String(), AuthStyle: oauth2.AuthStyleInParams,
		Scopes: []string{strings.TrimSuffix(resource, "/.default") + "/.default"},
	}
	token, err := credentials.Token(ctx)
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}
