tests:
  - name: reports a write that fails
    event_file: events/leads.json
    mocks:
      sql.upsert:
        error: The disk is full
      email.send: {}
    expect:
      error: The disk is full
      steps:
        email.send:
          input:
            subject: leads/to-mysql failed
