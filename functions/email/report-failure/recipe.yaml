description: Tell operations of a failed job. Other recipes name this in on_failure
trigger:
  function:
    parameters:
      job:
        id: string
        recipe: string
      error:
        message: string
steps:
  - call: email/send
    with:
      subject: ${trigger.job.recipe} failed
      lines:
        - =trigger.error.message
        - See tadka jobs show ${trigger.job.id}
