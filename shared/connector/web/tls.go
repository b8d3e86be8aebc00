package web

import (
	"cmp"
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/tadka/tadka/shared/action"
)

// TLS is the settings of a connection's TLS handshake.
type TLS struct {
	ClientCertificate *ClientCertificate `input:"client_certificate" help:"A certificate for mutual TLS, presented to the connection's host and its token_url."`
	CACertificate     action.Setting     `input:"ca_certificate" help:"The PEM certificates of private authorities to trust, besides the public ones."`
}

// ClientCertificate is the client's identity in mutual TLS.
type ClientCertificate struct {
	Certificate action.Setting `input:"certificate,required" help:"The certificate in PEM form, followed by any intermediate certificates."`
	PrivateKey  action.Secret  `input:"private_key,required" help:"The private key in PEM form."`
	Passphrase  action.Secret  `input:"passphrase" help:"The key's passphrase, if it is encrypted."`
}

// configureTLS gives c a connection pool of its own, so that no other client shares its certificate.
func (c *Client) configureTLS(ctx context.Context, settings TLS) error {
	config := &tls.Config{}
	if settings.CACertificate != (action.Setting{}) {
		authorities, err := c.loadCertificates(ctx, "ca_certificate", settings.CACertificate)
		if err != nil {
			return err
		}
		config.RootCAs, err = x509.SystemCertPool()
		if err != nil {
			return err
		}
		for _, authority := range authorities {
			config.RootCAs.AddCert(authority)
		}
	}
	if identity := settings.ClientCertificate; identity != nil {
		if _, err := c.loadClientCertificate(ctx, identity); err != nil {
			return err
		}
		// Each handshake reads the secrets, so a renewed certificate needs no restart.
		config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return c.loadClientCertificate(request.Context(), identity)
		}
		config.Renegotiation = tls.RenegotiateFreelyAsClient // IIS requests the certificate this way
	}
	transport := newTransport()
	transport.TLSClientConfig = config
	c.httpClient = newHTTPClient(transport)
	return nil
}

func (c *Client) loadClientCertificate(ctx context.Context, settings *ClientCertificate) (*tls.Certificate, error) {
	chain, errChain := c.loadCertificates(ctx, "client_certificate.certificate", settings.Certificate)
	key, errKey := c.LoadPrivateKey(ctx, settings.PrivateKey, settings.Passphrase)
	if err := cmp.Or(errChain, errKey); err != nil {
		return nil, err
	}
	publicKey, ok := key.Signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	if !ok || !publicKey.Equal(chain[0].PublicKey) {
		return nil, errors.New("client_certificate.private_key does not match the first certificate of client_certificate.certificate")
	}
	certificate := &tls.Certificate{PrivateKey: key.Signer, Leaf: chain[0]}
	for _, member := range chain {
		certificate.Certificate = append(certificate.Certificate, member.Raw)
	}
	return certificate, nil
}

// loadCertificates returns at least one certificate, or an error that names settingName.
func (c *Client) loadCertificates(ctx context.Context, settingName string, setting action.Setting) ([]*x509.Certificate, error) {
	content, err := setting.Reveal(ctx, c.secrets)
	if err != nil {
		return nil, err
	}
	var certificates []*x509.Certificate
	for block := range decodePEM(content) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", settingName, err)
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, fmt.Errorf("%s has no certificate in PEM form, with its BEGIN and END lines", settingName)
	}
	return certificates, nil
}
