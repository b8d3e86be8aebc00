description: Price each order with a sync call, reserve stock in parallel, and wait for all of it
trigger:
  function:
    parameters:
      orders:
        - sku: string
          price: decimal
          quantity: integer
steps:
  - id: priced
    foreach: =trigger.orders
    as: order
    collect: =price.net + price.tax
    steps:
      - id: price
        call: price-order
        with:
          price: =order.price
          quantity: =order.quantity
      - log: ${order.sku} costs ${price.net} and ${price.tax} tax
  - foreach: =trigger.orders
    as: order
    steps:
      - id: reserve
        call_async: reserve-stock
        with:
          sku: =order.sku
          quantity: =order.quantity
  - id: reserved
    wait: [reserve]
    timeout: 5m
  - return:
      total: =priced.results.sum { |order| order.result }
      reserved: =reserved.succeeded_count
      failed: =reserved.failed_count
      results: =reserved.results.map { |call| call.result&.reservation || call.error&.message }
