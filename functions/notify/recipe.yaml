description: Write an alert to the log
trigger:
  function:
    parameters:
      subject: string
steps:
  - log: "For ${props.alert_to}: ${trigger.subject}"
