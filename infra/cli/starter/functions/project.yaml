name: PROJECT_NAME
timezone: UTC
properties:
  alert_above: 1000
tables:
  invoices:
    description: What is still to be booked
    key: [id]
    columns:
      id: integer
      price: decimal
      quantity: integer
    seed: ./invoices.csv
environments:
  sandbox:
    retention: 30d
  production:
    retention: 90d
