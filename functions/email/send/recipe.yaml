description: The one place that sends email, so its layout and its server are set once
trigger:
  function:
    parameters:
      to?: string
      subject: string
      lines: [string]
steps:
  - email.send:
      connection: mail
      to: =trigger.to || props.alert_to
      subject: =trigger.subject
      html: <body>${trigger.lines.map { |line| html("<p>#{line}</p>") }}</body>
    retry:
      when: =error.status.to_i >= 400 && error.status.to_i < 500 # SMTP's "try later"
