-- A token bucket in which a request waits until the tokens taken before it have come back.
local bucket = algorithm_named('token-bucket')
bucket.queues = true
return bucket
