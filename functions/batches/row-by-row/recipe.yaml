description: Take new orders one at a time, so that each has a job to find and restart
disabled: true # until SHOP_URL, WAREHOUSE_URL and the mail server are set
report:
  order: =trigger.row.id
trigger:
  sql.new_rows:
    connection: shop
    table: orders
    since: beginning
    every: 5m
steps:
  - sql.upsert:
      connection: warehouse
      table: orders
      key: [id]
      row: =trigger.row
  - call: email/send
    with:
      to: =trigger.row.email
      subject: We have your order ${trigger.row.id}
      lines:
        - It comes to ${trigger.row.total}.
