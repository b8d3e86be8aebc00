tests:
  - name: names who the alert is for
    props:
      alert_to: night-shift@example.com
    event:
      subject: The books are late
    expect:
      logs:
        - "For night-shift@example.com: The books are late"
