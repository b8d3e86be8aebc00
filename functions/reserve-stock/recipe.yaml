description: Reserve stock for one order, or fail if there is too little
trigger:
  function:
    parameters:
      sku: string
      quantity: integer
    result:
      reservation: string
steps:
  - if: =trigger.quantity > 100
    then:
      - fail: Only 100 of ${trigger.sku} are in stock
  - sleep: 200ms
  - return:
      reservation: ${trigger.sku}-${trigger.quantity}
