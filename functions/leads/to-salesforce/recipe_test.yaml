tests:
  - name: gives each lead Salesforce's field names
    event_file: events/leads.json
    mocks:
      salesforce.upsert: {}
    expect:
      steps:
        salesforce.upsert:
          input:
            records:
              - Email: asha@example.com
                LastName: Rao
                Company: Acme
              - LastName: Okafor
  - name: reports a lead that was refused
    event_file: events/leads.json
    mocks:
      salesforce.upsert:
        output:
          failed_count: 1
      email.send: {}
    expect:
      failed_count: 1
      steps:
        email.send:
          runs: 1
