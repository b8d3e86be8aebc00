description: Take new orders in batches, with one write for each batch and a loop for the action that takes one row
disabled: true # until SHOP_URL, WAREHOUSE_URL and the mail server are set
trigger:
  sql.new_rows:
    connection: shop
    table: orders
    since: beginning
    batch: 100
    every: 5m
steps:
  - sql.upsert:
      connection: warehouse
      table: orders
      key: [id]
      rows: =trigger.rows
  - foreach: =trigger.rows
    as: order
    on_error: continue
    steps:
      - call: email/send
        with:
          to: =order.email
          subject: We have your order ${order.id}
          lines:
            - It comes to ${order.total}.
