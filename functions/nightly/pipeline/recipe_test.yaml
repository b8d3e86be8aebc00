mocks:
  sql.upsert:
    output:
      count: 2
  sql.select:
    output:
      rows: [{id: 1}, {id: 2}]
  sql.query:
    output:
      rows: [{customer_id: 1}, {customer_id: 2}]
tests:
  - name: records every table, and syncs
    expect:
      result:
        synced: 2
      tables:
        loads:
          - name: customers
            status: succeeded
            row_count: 2
          - name: orders
            status: succeeded
            row_count: 2
  - name: syncs nothing from half the tables, and says so
    mocks:
      ingests:
        - output:
            row_count: 59
        - error: The table is locked
      email.send: {}
    expect:
      error: Not every table was ingested
      tables:
        loads:
          - name: customers
            row_count: 59
          - name: orders
            status: failed
            error: The table is locked
      steps:
        synced:
          runs: 0
        email.send:
          input:
            subject: nightly/pipeline failed
