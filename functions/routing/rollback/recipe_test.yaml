tests:
  - name: takes back the first account, and never reaches the contact
    event_file: events/messages.json
    mocks:
      sql.upsert: {}
    expect:
      error: name
      logs:
        - rolled_back, unmatched, failed, pending
      steps:
        sql.upsert:
          runs: 1
