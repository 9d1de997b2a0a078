spring:
  application:
    name: shop

server:
  address: 127.0.0.1

shop:
  hold-time: 8s

punctual:
  pool:
    max-size: 4
    queue-capacity: 100000
  jobs:
    price-feed:
      refresh:
        timeout: 20s
        missed-runs: skip
    sales-report:
      nightly:
        timeout: 10m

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
