package dev.sluice.bench.overload;

import dev.sluice.internal.policy.Digests;
import java.util.Random;

/** Who calls. Its key is its name. */
enum Tenant {
    HIGHER("enterprise"),
    LIGHT("pro"),
    FLOODER("pro");

    static final String PLATFORM = """
            priorities: [enterprise, pro]
            plans:
              anonymous: reject
              enterprise: {ample: 1_000_000/m}
              pro: {ample: 1_000_000/m}
            """;

    private final String plan;

    Tenant(String plan) {
        this.plan = plan;
    }

    String file() {
        return "{tenant: %s, plan: %s, keys: [{id: key, sha256: %s}]}".formatted(name(), plan, Digests.ofKey(name()));
    }

    /** The higher plan asks for a third of the capacity and the light tenant for a twentieth, whatever the load is. */
    static Tenant pick(double load, Random random) {
        double share = random.nextDouble() * load;
        return share < 1 / 3.0 ? HIGHER : share < 1 / 3.0 + 1 / 20.0 ? LIGHT : FLOODER;
    }
}
