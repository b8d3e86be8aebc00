description: Upsert leads in Salesforce, and go on past any that it refuses
on_failure: email/report-failure
trigger:
  function:
    parameters:
      leads: [any]
steps:
  - salesforce.upsert:
      connection: crm
      object: Lead
      key: Email
      records: '=trigger.leads.map { |lead| {Email: lead.email, LastName: lead.name.split.last, Company: lead.company} }'
      on_error: continue
