description: Open a task for each lead, and go on past any that Jira refuses
on_failure: email/report-failure
trigger:
  function:
    parameters:
      leads: [any]
steps:
  - foreach: =trigger.leads
    as: lead
    on_error: continue
    steps:
      - jira.create:
          connection: tracker
          project: SALES
          summary: Call ${lead.name} at ${lead.company}
          description: =lead.email
