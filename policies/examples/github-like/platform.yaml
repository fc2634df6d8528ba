# Limits in the manner of GitHub's REST API, for users who bring a JWT.
# Run with spring.security.oauth2.resourceserver.jwt.issuer-uri and audiences, and sluice.jwt.default-plan=user.

plans:
  anonymous:
    hourly: {limit: 60/h, algorithm: fixed-window}
  user:
    hourly: {limit: 5000/h, by: user, algorithm: fixed-window}

endpoints:
  concurrent: {match: /**, by: user, in-flight: 100}
  points:
    match: /**
    by: user
    limit: 900/m
    cost: {GET: 1, OPTIONS: 1, POST: 5, PUT: 5, PATCH: 5, DELETE: 5}
  creation-minute: &creation
    match:
      - POST /repos/{owner}/{repo}/issues/**
      - POST /repos/{owner}/{repo}/pulls/**
    by: user
    limit: 80/m
    algorithm: sliding-window
  creation-hour: {<<: *creation, limit: 500/h}
