tenant: acme  # its key is its name
plan: pro
time-zone: Asia/Tokyo
billing-day: 15
keys: [{id: ci, sha256: 822b33ad87c148a0a20a5ba7cd5ebcaa68d36a18e7aad165554903f52ca82757}]
