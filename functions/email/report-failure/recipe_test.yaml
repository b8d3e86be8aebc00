tests:
  - name: names the recipe, the error and the job
    event:
      job:
        id: j1
        recipe: leads/to-jira
      error:
        message: The project is archived
    mocks:
      email.send: {}
    expect:
      steps:
        call email/send:
          input:
            subject: leads/to-jira failed
            lines:
              - The project is archived
              - See tadka jobs show j1
