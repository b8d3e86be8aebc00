tests:
  - name: copies the order and confirms it
    event_file: events/order-row.json
    mocks:
      sql.upsert: {}
      email.send: {}
    expect:
      steps:
        email.send:
          input:
            to: asha@example.com
            subject: We have your order 1001
  - name: confirms nothing that was not copied
    event_file: events/order-row.json
    mocks:
      sql.upsert:
        error: The disk is full
    expect:
      error: The disk is full
      steps:
        call email/send:
          runs: 0
