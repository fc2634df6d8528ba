tenant: acme  # its key is its name
plan: pro
keys: [{id: ci, sha256: 822b33ad87c148a0a20a5ba7cd5ebcaa68d36a18e7aad165554903f52ca82757}]
---
tenant: globex  # its key is its name
plan: pro
keys: [{id: ci, sha256: 5bc1a08d28e40fe79ca3ecb077b3bd14ff00df9bad0c4a0d74ecd0805ecf0b1f}]
