description: Add up one invoice
trigger:
  function:
    parameters:
      id: integer
      note?: string
      lines:
        - price: decimal
          quantity: integer
    result:
      total: decimal
steps:
  - if: =trigger.lines.blank?
    then:
      - fail: Invoice ${trigger.id} has no lines
  - return:
      total: =trigger.lines.sum { |line| line.price * line.quantity }
