spring:
  application:
    name: shop
punctual:
  jobs:
    mail:
      send:
        once-per-cluster: true
    plain:
      hangs:
        timeout: 2s
        once-per-cluster: true
    proxied:
      hangs:
        timeout: 2s
        once-per-cluster: true
