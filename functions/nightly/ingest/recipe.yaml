description: Copy one table of any size from the shop to the warehouse
report:
  table: =trigger.table
trigger:
  function:
    parameters:
      table: string
    result:
      row_count: integer
steps:
  - id: source
    sql.select:
      connection: shop
      table: =trigger.table
  - id: copied
    sql.upsert:
      connection: warehouse
      table: =trigger.table
      key: [id]
      rows: =source.rows
  - return:
      row_count: =copied.count
