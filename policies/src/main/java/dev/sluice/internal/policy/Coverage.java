package dev.sluice.internal.policy;

import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.request.Request;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * Which requests a limit applies to.
 *
 * @param match empty for every request, but for no action
 */
public record Coverage(
        List<Endpoint> match,
        List<Endpoint> except,
        List<Condition> when,
        AddressRanges exemptAddresses,
        Set<String> exemptPlans) {

    public boolean covers(Request request, Caller caller) {
        return matches(request)
                && !isExcepted(request)
                && !isExempt(request.address(), caller)
                && (when.isEmpty() || when.stream().allMatch(condition -> condition.holdsFor(request)));
    }

    public boolean dependsOn(Condition.Kind kind) {
        return !when.isEmpty() && when.stream().anyMatch(condition -> condition.kind() == kind);
    }

    /** The tool of each of a request's calls that it covers. */
    public List<String> toolsOf(Request request) {
        return request.tools().stream()
                .filter(tool -> when.stream()
                        .allMatch(condition -> condition.kind() != Condition.Kind.TOOL || condition.fits(tool)))
                .toList();
    }

    public boolean hasEveryEndpoint() {
        return match.isEmpty();
    }

    /** The actions that it names. */
    public List<String> actions() {
        return match.stream().map(Endpoint::action).filter(Objects::nonNull).toList();
    }

    public boolean hasOnlyActions() {
        for (Endpoint endpoint : match) {
            if (endpoint.action() == null) {
                return false;
            }
        }
        return !match.isEmpty();
    }

    /** The values of a path variable under the first entry of {@code match} that the request fits. */
    public List<String> pathVariable(String name, Request request) {
        return match.stream()
                .map(endpoint -> endpoint.variable(name, request))
                .filter(values -> !values.isEmpty())
                .findFirst()
                .orElse(List.of());
    }

    boolean namesMethodOf(Request request) {
        return match.stream().anyMatch(endpoint -> endpoint.hasMethod() && endpoint.mayBe(request));
    }

    private boolean matches(Request request) {
        for (Endpoint endpoint : match) {
            if (endpoint.mayBe(request)) {
                return true;
            }
        }
        return match.isEmpty() && request.action() == null;
    }

    private boolean isExcepted(Request request) {
        return !except.isEmpty() && except.stream().anyMatch(endpoint -> endpoint.surelyIs(request));
    }

    public boolean isExempt(ClientAddress address, Caller caller) {
        return exemptPlans.contains(caller.plan()) || (!address.proxy() && exemptAddresses.contains(address.ip()));
    }
}
