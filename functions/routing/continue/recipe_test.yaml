tests:
  - name: stores the contact that follows an account with no name
    event_file: events/messages.json
    mocks:
      sql.upsert: {}
    expect:
      failed_count: 1
      result:
        statuses: [succeeded, unmatched, failed, succeeded]
      steps:
        sql.upsert:
          inputs:
            - table: accounts
            - table: contacts
