# An API in front of a language model. The upstream reports the tokens that a call used in X-Tokens-Used.

ip:
  edge: {limit: 100/s, burst: 200}

plans:
  anonymous: reject
  developer:
    requests: {limit: 500/m, by: tenant}
    tokens: &tokens
      match: POST /v1/**
      by: tenant
      limit: 30_000/m
      cost: response-header:X-Tokens-Used
      reserve: 1000          # held while a call runs, and kept if no count comes back
      refund-on: [4xx, 5xx]
    monthly-tokens: {<<: *tokens, limit: 10_000_000/month}
