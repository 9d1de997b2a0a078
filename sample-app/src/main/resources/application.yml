spring:
  application:
    name: shop
  datasource:
    # Each commit goes to the file at once, and the database stays open until the jobs have ended.
    url: jdbc:h2:file:${shop.database};WRITE_DELAY=0;DB_CLOSE_ON_EXIT=FALSE

  sql:
    init:
      mode: always
      # Nodes that start together may all try to create a table.
      continue-on-error: true
server:
  address: 127.0.0.1

shop:
  hold-time: 8s
  bank-delay: 2s
  database: ./target/shop

punctual:
  pool:
    max-size: 6
    queue-capacity: 100000
  store:
    initialize-schema: always
  jobs:
    price-feed:
      refresh:
        timeout: 20s
        missed-runs: skip
    remind:
      exactly-once: true
    sync:
      durable: true
      max-concurrent: 2
    sales-report:
      nightly:
        durable: true
        missed-runs: catch-up
        timeout: 10m
    warehouse:
      sync:
        retries: 2
        retry-delay: 3s

management:
  endpoints:
    web:
      exposure:
        include: health, prometheus, punctual, scheduledtasks
  endpoint:
    health:
      show-details: always
    punctual:
      # Lets the page pause and run jobs. Anywhere but on loopback, put authentication in front of it.
      access: unrestricted
  metrics:
    distribution:
      percentiles-histogram:
        punctual.lateness: true
      minimum-expected-value:
        punctual.lateness: 50us
