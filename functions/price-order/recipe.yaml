description: Price one order, with its tax
trigger:
  function:
    parameters:
      price: decimal
      quantity: integer
    result:
      net: decimal
      tax: decimal
steps:
  - set:
      net: =trigger.price * trigger.quantity
  - return:
      net: =vars.net
      tax: =(vars.net * 0.19).round(2)
