description: Confirm each new order. It has a cursor of its own, so slow mail never holds up split-copy
disabled: true # until SHOP_URL and the mail server are set
concurrency: 5
trigger:
  sql.new_rows:
    connection: shop
    table: orders
    columns: [email, total]
    since: beginning
    every: 5m
steps:
  - call: email/send
    with:
      to: =trigger.row.email
      subject: We have your order ${trigger.row.id}
      lines:
        - It comes to ${trigger.row.total}.
