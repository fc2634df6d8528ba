# The policy behind `sluice demo`: small enough to exceed by hand.

ip:
  edge: {limit: 50/s, burst: 100}

plans:
  anonymous:
    minutely: 5/m
  starter:
    monthly: {limit: 20_000/month, by: tenant}
    reports: {match: POST /api/reports, limit: 500/lifetime, by: tenant}
  pro:
    minutely: 600/m
    monthly: {limit: 1_000_000/month, by: tenant, mode: soft}

endpoints:
  search: {match: GET /api/search/**, limit: 3/m}

meters:
  searches: {match: GET /api/search/**}
