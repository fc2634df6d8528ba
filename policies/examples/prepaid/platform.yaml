# Organisations buy credit, and set budgets for their teams and keys. docs/ai-product.md is its guide.

prices:                      # for a million tokens
  currency: USD
  models:
    "*": {input: 2.50, output: 10}

plans:
  anonymous: reject
  pro:                       # key_service.py gives each caller its own numbers in place of these
    credit: {by: tenant, limit: 0 USD/lifetime, warn-at: 80%}
    team-budget: {by: team, limit: 1000 USD/month}
    key-budget: {by: key, limit: 1000 USD/month}
