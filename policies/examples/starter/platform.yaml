# Three layers for a typical API. Change the paths to yours, then the numbers.

ip:
  edge: {limit: 200/s, burst: 400}   # loose: a whole office may share one address

plans:
  anonymous:
    hourly: 60/h
  free:
    hourly: 100/h
  paid:
    hourly: {limit: 10000/h, by: tenant, algorithm: sliding-window}

endpoints:
  # Every login attempt counts, since many applications answer 200 to a wrong password.
  # The limits that guard accounts fail closed: no store, no guesses.
  login-account: &guards-an-account
    match: POST /api/login
    by: body:username
    limit: 5/15m
    algorithm: sliding-log
    on-store-failure: closed
  login-address: {<<: *guards-an-account, by: ip, limit: 20/15m}

  reset-account: {<<: *guards-an-account, match: POST /api/password-reset, by: body:email, limit: 3/h}
  reset-address: {<<: *guards-an-account, match: POST /api/password-reset, by: ip, limit: 10/h}

  otp-account: {<<: *guards-an-account, match: POST /api/otp/verify, limit: 5/10m, block-for: 30m}
  otp-address: {<<: *guards-an-account, match: POST /api/otp/verify, by: ip, limit: 20/10m}

  search: {match: GET /api/search/**, limit: 30/m}

  uploads: {match: POST /api/uploads/**, in-flight: 3}
  upload-volume: {match: POST /api/uploads/**, limit: 500MB/h, cost: request-bytes}
