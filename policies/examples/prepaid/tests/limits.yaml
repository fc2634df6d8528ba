- name: Without credit, nothing is served
  steps:
    - {send: POST /v1/chat/completions, model: big-1, plan: pro, expect: refused, refused-by: credit}

- name: One team runs out, and the other goes on until the credit does
  send: POST /v1/chat/completions
  model: big-1
  output-tokens: 100_000   # a dollar
  tenant: acme
  plan: pro
  limits: {credit: 5 USD/lifetime, team-budget: 3 USD/month}
  steps:
    - {team: research, key: a, times: 4, every: 1s, expect: {admitted: 3, refused: 1}, refused-by: team-budget}
    - {team: support, key: b, times: 3, every: 1s, expect: {admitted: 2, refused: 1}, refused-by: credit}
    - {team: support, key: b, wait: 366d, expect: refused, refused-by: credit}
    - {team: support, key: b, limits: {credit: 6 USD/lifetime}, expect: admitted}
