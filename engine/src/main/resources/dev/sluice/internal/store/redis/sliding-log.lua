-- A sliding window whose slots are single instants.
return algorithm_named('sliding-window')
