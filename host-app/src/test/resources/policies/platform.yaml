ip:
  edge: 5/h
  slots: {in-flight: 1}
  narrow: {match: /narrow, limit: 2/h}
  login: {match: POST /login, limit: 1/h, exempt: plan:pro}
plans:
  anonymous: unlimited
  pro:
    daily: {limit: 100/d, by: user}
  trial:
    daily: {limit: 1/d, by: user}
