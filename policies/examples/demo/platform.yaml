# The policy behind `sluice demo`: small enough to exceed by hand.

ip:
  edge: {limit: 50/s, burst: 100}

plans:
  anonymous:
    minutely: 5/m
  pro:
    minutely: 600/m
    monthly: {limit: 1_000_000/month, by: tenant}

endpoints:
  search: {match: GET /api/search/**, limit: 3/m}
