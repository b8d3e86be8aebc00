description: Keep leads in the warehouse, one row for each address
on_failure: email/report-failure
trigger:
  function:
    parameters:
      leads: [any]
steps:
  - sql.upsert:
      connection: warehouse
      table: leads
      key: [email]
      rows: =trigger.leads.map { |lead| lead.slice("email", "name", "company") }
