description: Load one day of one table. Snowflake passes over files that it has loaded, so this is safe to run again
report:
  table: =trigger.table
trigger:
  function:
    parameters:
      table: string
      day: date
    result:
      row_count: integer
steps:
  - id: loaded
    snowflake.load:
      connection: analytics
      table: =trigger.table
      from: ${props.exports}/${trigger.table}/${trigger.day}/
      integration: exports
  - return:
      row_count: =loaded.rows_loaded
