plans:
  anonymous: reject
  pro:
    token-bucket: 10/d
    leaky-bucket: {limit: 10/d, algorithm: leaky-bucket, match: /queued}
    fixed-window: {limit: 10/d, algorithm: fixed-window}
    monthly: {limit: 10/month, by: tenant}
    sliding-window: {limit: 10/d, algorithm: sliding-window}
    sliding-log: {limit: 10/d, algorithm: sliding-log}
    in-flight: {in-flight: 10}
    blocking: {limit: 1/m, block-for: 1h, match: /queued}
