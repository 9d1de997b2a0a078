spring:
  application:
    name: shop
  main:
    banner-mode: off
server:
  address: 127.0.0.1
  port: 0
