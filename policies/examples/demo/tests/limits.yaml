- name: A caller without a key gets five requests, and then one every 12 seconds
  send: GET /api/hello
  steps:
    - {times: 6, expect: {admitted: 5, refused: 1}, refused-by: minutely, retry-after: 12s}
    - {wait: 12s, times: 2, expect: {admitted: 1, refused: 1}}

- name: A search that is refused spends nothing of the plan
  plan: pro
  steps:
    - {send: GET /api/search, times: 5, expect: {admitted: 3, refused: 2}, refused-by: search}
    - {send: GET /api/hello, expect: admitted, remaining: {minutely: 596, monthly: 999_996}}
