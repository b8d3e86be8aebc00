tests:
  - name: succeeds, as do two children, while the third reports its own failure
    event:
      upload: |
        Email;Name;Company
        asha@example.com;Asha Rao;Acme
    mocks:
      sql.upsert: {}
      salesforce.upsert:
        error: The org is read-only
      jira.create: {}
      email.send: {}
    expect:
      result:
        leads: 1
      steps:
        sql.upsert:
          runs: 1
        jira.create:
          runs: 1
        email.send:
          inputs:
            - subject: leads/to-salesforce failed
