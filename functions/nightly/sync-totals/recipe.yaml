description: Add up each customer's orders in the warehouse, and sync the totals to the shop
trigger:
  function:
    result:
      row_count: integer
steps:
  - id: totals
    sql.query:
      connection: warehouse
      sql: |
        select c.id as customer_id, trim(c.name) as name, count(*) as orders, sum(o.total) as total
        from customers c join orders o on o.customer_id = c.id
        group by c.id, c.name
  - id: synced
    sql.upsert:
      connection: shop
      table: customer_totals
      key: [customer_id]
      rows: =totals.rows
  - return:
      row_count: =synced.count
