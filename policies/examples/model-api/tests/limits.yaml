- name: A call needs a key
  steps:
    - {send: POST /v1/chat/completions, model: small-1, expect: rejected}

- name: A trial has small models only, and 200,000 tokens a day
  send: POST /v1/chat/completions
  plan: trial
  steps:
    - {model: big-1, expect: refused, refused-by: no-big-models}
    - model: small-1
      input-tokens: 40_000
      output-tokens: 10_000
      times: 5
      expect: {admitted: 4, refused: 1}
      refused-by: daily-tokens

- name: A developer's budget ends at 50 dollars, and starts again with the month
  at: 2027-03-31
  send: POST /v1/chat/completions
  plan: developer
  model: big-1
  output-tokens: 25_000   # a quarter of a dollar
  steps:
    - {times: 201, every: 1m, expect: {admitted: 200, refused: 1}, refused-by: budget, remaining: {budget: 0 USD}}
    - {wait: 1d, expect: admitted}

- name: A call that no response will account for is turned away
  plan: developer
  model: small-1
  steps:
    - {send: POST /v1/batches, expect: rejected}
    - {send: POST /v1/responses, body: {background: true}, expect: rejected}
    - {send: GET /v1/responses, headers: {Upgrade: websocket}, expect: rejected}
    - {send: POST /v1/uploads, expect: admitted}
