description: Copy new and changed orders in large batches, while split-confirm does the single-row work at its own pace
disabled: true # until SHOP_URL and WAREHOUSE_URL are set
trigger:
  sql.changed_rows:
    connection: shop
    table: orders
    sort: updated_at
    since: beginning
    batch: 1000
    every: 1m
steps:
  - sql.upsert:
      connection: warehouse
      table: orders
      key: [id]
      rows: =trigger.rows
    retry:
      attempts: 10
