spring:
  datasource:
    url: jdbc:postgresql://127.0.0.1:5432/shop
    username: shop
    hikari:
      connection-timeout: 1000

punctual:
  jobs:
    newsletter:
      send:
        cron: "* * * * * *"
        once-per-cluster: true
        lock-at-most-for: 5s
