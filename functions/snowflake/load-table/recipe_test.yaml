tests:
  - name: loads the day's folder
    event:
      table: orders
      day: 2030-01-01
    mocks:
      loaded:
        output:
          rows_loaded: 412
    expect:
      result:
        row_count: 412
      steps:
        loaded:
          input:
            from: s3://example-exports/orders/2030-01-01/
