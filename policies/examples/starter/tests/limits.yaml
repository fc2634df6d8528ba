- name: An account gets five logins in 15 minutes, from wherever they come
  send: POST /api/login
  body: {username: ana}
  steps:
    - {times: 5, expect: admitted}
    - {ip: 198.51.100.7, body: {username: ANA}, expect: refused, refused-by: login-account, retry-after: 15m}
    - {body: {username: ben}, expect: admitted}
    - {wait: 15m, expect: admitted}

- name: One address cannot try many accounts
  steps:
    - send: POST /api/login
      body: {username: "user-{n}"}
      times: 30
      every: 1s
      expect: {admitted: 20, refused: 10}
      refused-by: login-address

- name: A login without a user name is no way around that
  steps:
    - {send: POST /api/login, expect: rejected}

- name: Guessing a one-time password blocks the account for half an hour
  send: POST /api/otp/verify
  body: {username: ana}
  steps:
    - {times: 6, expect: {admitted: 5, refused: 1}, retry-after: 30m}
    - {wait: 29m, expect: refused}
    - {wait: 1m, expect: admitted}

- name: The keys of a paying tenant share its quota
  send: GET /api/items
  tenant: acme
  plan: paid
  steps:
    - {key: web, times: 10_000, every: 10ms, expect: admitted}
    - {key: ci, expect: refused, refused-by: hourly}

- name: Uploads are limited in number and in size
  send: POST /api/uploads/a
  plan: free
  takes: 1m
  steps:
    - {bytes: 100MB, times: 4, expect: {admitted: 3, refused: 1}, refused-by: uploads}
    - {wait: 1m, bytes: 300MB, expect: refused, refused-by: upload-volume}
