-- A sliding log over the length of a lease. Nobody knows when a running request will end, so the wait is a guess.
local log = algorithm_named('sliding-window')
log.fixed_wait = 1000000
return log
