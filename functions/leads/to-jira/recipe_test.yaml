tests:
  - name: opens the second task though the first fails, and reports it
    event_file: events/leads.json
    mocks:
      jira.create:
        - error:
            status: 400
        - {}
      email.send: {}
    expect:
      failed_count: 1
      steps:
        jira.create:
          inputs:
            - summary: Call Asha Rao at Acme
            - summary: Call Ben Okafor at Globex
        email.send:
          runs: 1
