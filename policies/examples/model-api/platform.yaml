# An API in front of language models, with limits in requests, tokens and money. docs/models.md is its guide.

prices:                      # for a million tokens; the first pattern that fits the model
  currency: USD
  models:
    big-*: {input: 2.50, cached-input: 0.25, output: 10}
    small-*: {input: 0.15, output: 0.60}

ip:
  edge: {limit: 100/s, burst: 200}

plans:
  anonymous: reject
  trial:
    rpm: {by: tenant, limit: 20/m}
    daily-tokens: {by: tenant, limit: 200_000/d, cost: tokens}
    no-big-models: {when: {model: big-*}, by: tenant, limit: 0/d}
  developer:
    rpm: {by: [tenant, model], limit: 500/m}
    tpm: {by: [tenant, model], limit: 200_000/m, cost: tokens}
    big-tpm: {when: {model: big-*}, by: tenant, limit: 30_000/m, cost: tokens}
    streams: {by: tenant, in-flight: 50}
    budget: {by: tenant, limit: 50 USD/month}
