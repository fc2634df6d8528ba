package dev.sluice.internal.idempotency;

import java.util.List;

/**
 * A request that has a key, with whose that is.
 *
 * @param credentials each header that tells callers apart, as its name, a colon and its value
 */
record KeyedRequest(String key, KeyScope scope, List<String> credentials, StorageQuota.Owner owner) {}
