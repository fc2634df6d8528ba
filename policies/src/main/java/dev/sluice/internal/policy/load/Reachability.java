package dev.sluice.internal.policy.load;

import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.LimitIndex;
import dev.sluice.internal.policy.Platform;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Tenant;
import java.util.List;
import java.util.stream.Stream;

/** Warns of a plan that promises more than the IP layer lets one address send. */
final class Reachability {

    private Reachability() {}

    static void check(Policy policy, Problems problems) {
        Platform platform = policy.platform();
        platform.plans().forEach((name, plan) -> check(name, plan.all(), plan.all(), platform, problems));
        for (Tenant tenant : policy.tenants()) {
            tenant.changes().forEach((name, own) -> {
                LimitIndex plan = platform.plans().get(name);
                if (plan != null && !own.limits().isEmpty()) {
                    List<Limit> effective = Stream.concat(
                                    plan.all().stream().filter(limit -> !own.replace(limit)), own.limits().stream())
                            .toList();
                    check(name, own.limits(), effective, platform, problems);
                }
            });
        }
    }

    private static void check(String plan, List<Limit> written, List<Limit> all, Platform platform, Problems problems) {
        double sustained = all.stream()
                .filter(Reachability::isPromise)
                .mapToDouble(limit -> limit.quota().rate().perMicrosecond())
                .min()
                .orElse(0);
        for (Limit edge : platform.ip().all()) {
            if (!edge.by().equals(List.of(By.IP))
                    || !isGeneral(edge)
                    || edge.coverage().exemptPlans().contains(plan)) {
                continue;
            }
            double edgeRate = edge.quota().rate().perMicrosecond();
            for (Limit limit : written) {
                Quota quota = limit.quota();
                boolean cannotSustain = quota.rate().perMicrosecond() <= sustained && sustained > edgeRate;
                boolean cannotReach = quota.count()
                        > edge.quota().capacity() + edgeRate * quota.period().micros();
                if (isPromise(limit) && (cannotSustain || cannotReach)) {
                    problems.warn(
                            SourceLocation.of(
                                    limit.origin().file(), limit.origin().line()),
                            "one address cannot reach the %s of \"%s\": the IP limit \"%s\" allows %s; raise that, or add exempt: plan:%s to it"
                                    .formatted(
                                            quota.rate().inWords("request"),
                                            limit.name(),
                                            edge.name(),
                                            edge.quota().rate().inWords("request"),
                                            plan));
                }
            }
        }
    }

    /** A limit that one caller may expect to use up alone. */
    private static boolean isPromise(Limit limit) {
        return limit.layer() == Layer.KEY && limit.perTenant() && isGeneral(limit);
    }

    private static boolean isGeneral(Limit limit) {
        return limit.coverage().hasEveryEndpoint()
                && limit.coverage().when().isEmpty()
                && limit.cost().equals(Cost.ByMethod.ONE)
                && !limit.quota().isInFlight()
                && !limit.quota().isLifetime()
                && limit.quota().canRefuse();
    }
}
