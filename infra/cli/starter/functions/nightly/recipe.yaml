description: Add up the open invoices at 02:00
trigger:
  schedule:
    cron: "0 2 * * *"
steps:
  - id: open
    table.search:
      table: invoices
  - id: books
    call: close-books
    with:
      invoices: "=open.rows.map { |row| {id: row.id, lines: [{price: row.price, quantity: row.quantity}]} }"
  - if: =books.revenue > props.alert_above
    then:
      - log: ${books.revenue} is still to be booked
  - return:
      revenue: =books.revenue
