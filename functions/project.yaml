name: examples
timezone: UTC
properties:
  alert_to: ops@example.com
  exports: s3://example-exports
# A secret is read only when a step needs it, so the demo and the tests need none of these.
connections:
  shop:
    postgres:
      url:
        secret: SHOP_URL
  warehouse:
    mysql:
      url:
        secret: WAREHOUSE_URL
  mail:
    smtp:
      host: smtp.example.com
      username: robot@example.com
      password:
        secret: SMTP_PASSWORD
      from: robot@example.com
  chat:
    slack:
      token:
        secret: SLACK_TOKEN
  crm:
    salesforce:
      url: https://example.my.salesforce.com
      client_id:
        secret: SALESFORCE_CLIENT_ID
      client_secret:
        secret: SALESFORCE_CLIENT_SECRET
  tracker:
    jira:
      url: https://example.atlassian.net
      email: robot@example.com
      api_token:
        secret: JIRA_TOKEN
  directory:
    http:
      base_url: https://directory.example.com/scim/v2
      bearer:
        secret: DIRECTORY_TOKEN
  analytics:
    snowflake:
      account: example-main
      user: loader
      private_key:
        secret: SNOWFLAKE_KEY
      database: raw
      schema: shop
  partner:
    sftp:
      host: sftp.example.com
      username: shop
      private_key:
        secret: PARTNER_SSH_KEY
      host_key:
        secret: PARTNER_HOST_KEY
  partner_keys:
    pgp:
      private_key:
        secret: PGP_KEY
      public_key:
        secret: PARTNER_PGP_KEY
  segments:
    http:
      base_url: https://segments.example.com
tables:
  loads:
    description: What the nightly pipeline last did with each table
    key: [name]
    columns:
      name: string
      status: string
      row_count?: integer
      error?: string
      at: datetime
