tests:
  - name: syncs each total
    mocks:
      totals:
        output:
          rows:
            - customer_id: 1
              total: 19.90
      synced:
        output:
          count: 1
    expect:
      result:
        row_count: 1
      steps:
        synced:
          input:
            rows:
              - total: 19.90
