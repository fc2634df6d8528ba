ip:
  edge: 5/h
  slots: {in-flight: 1}
plans:
  anonymous: unlimited
  pro:
    daily: {limit: 100/d, by: user}
  trial:
    daily: {limit: 1/d, by: user}
