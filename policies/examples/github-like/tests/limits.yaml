- name: A caller without a token gets 60 requests in each hour of the clock
  at: 2027-03-01T09:50:00Z
  send: GET /repos/a/b
  steps:
    - {times: 61, expect: {admitted: 60, refused: 1}, refused-by: hourly, retry-after: 10m}
    - {wait: 10m, expect: admitted, remaining: {hourly: 59}}

- name: A write costs five points
  plan: user
  user: ana
  steps:
    - {send: PUT /user/starred/a/b, times: 181, expect: {admitted: 180, refused: 1}, refused-by: points}
    - {send: GET /user, user: ben, expect: admitted, remaining: {points: 899}}

- name: Creating content has limits of its own
  plan: user
  user: ana
  send: POST /repos/a/b/issues
  steps:
    - {times: 81, expect: {admitted: 80, refused: 1}, refused-by: creation-minute}
    - {wait: 2m, times: 421, every: 1s, expect: {admitted: 420, refused: 1}, refused-by: creation-hour}
