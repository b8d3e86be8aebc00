tests:
  - name: writes once, and goes on past an address that is refused
    event_file: events/orders.json
    mocks:
      sql.upsert: {}
      email.send:
        - error:
            status: 550
        - {}
    expect:
      failed_count: 1
      steps:
        sql.upsert:
          runs: 1
        email.send:
          inputs:
            - to: asha@example.com
            - to: ben@example.com
