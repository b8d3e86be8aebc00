tests:
  - name: writes the whole batch after an outage
    event_file: events/orders.json
    mocks:
      sql.upsert:
        - error: The server has gone away
        - {}
    expect:
      steps:
        sql.upsert:
          runs: 2
          input:
            rows:
              - id: 1001
              - id: 1002
