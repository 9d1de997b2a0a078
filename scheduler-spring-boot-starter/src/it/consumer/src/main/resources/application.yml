punctual:
  jobs:
    consumer:
      job:
        fixed-rate: 50ms
