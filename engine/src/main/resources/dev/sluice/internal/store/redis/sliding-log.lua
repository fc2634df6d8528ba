-- A sliding window whose slots are single instants.
return algorithms['sliding-window']()
