plans:
  anonymous: reject
  pro:
    monthly: {limit: 10/month, by: tenant, warn-at: 20%, except: /log}
    log: {limit: 1000/d, by: tenant, algorithm: sliding-log, match: /log}
