description: Hand a file of leads to three systems at once. One that fails holds up neither of the others
trigger:
  function:
    parameters:
      upload: file
steps:
  - id: sheet
    csv.parse:
      content: =trigger.upload
      columns:
        email: string
        name: string
        company: string
  - call_async: leads/to-mysql
    with:
      leads: =sheet.rows
  - call_async: leads/to-salesforce
    with:
      leads: =sheet.rows
  - call_async: leads/to-jira
    with:
      leads: =sheet.rows
  - return:
      leads: =sheet.rows.length
