package dev.sluice.cli.docs;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.HtmlPage;
import dev.sluice.cli.MarkdownPage;
import dev.sluice.cli.Page;
import dev.sluice.cli.PolicyFiles;
import dev.sluice.cli.Table;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.LimitIndex;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Placeholder;
import dev.sluice.internal.policy.Platform;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "docs",
        description =
                "Print the public page about a policy's limits. It has no tenant's details, no shadow limits and no meters.")
public final class DocsCommand implements Runnable {
    @Option(names = "--policies", required = true, paramLabel = "DIR", description = "The policy.")
    private Path policies = Path.of(".");

    @Option(names = "--html", description = "Print HTML. Default: Markdown.")
    private boolean html;

    @Option(
            names = "--headers",
            paramLabel = "FAMILY",
            split = ",",
            description = "The families that sluice.headers names. Default: all.")
    private List<String> families = List.of();

    @Option(
            names = "--plans",
            paramLabel = "NAME",
            split = ",",
            description =
                    "The plans to publish, in this order. Default: those that have limits, but for one named internal.")
    private List<String> chosenPlans = List.of();

    @Option(
            names = "--credentials",
            paramLabel = "KIND",
            description = "What your callers send: key, token or both. Default: what the policy suggests.")
    private @Nullable String chosenCredentials;

    @Spec
    private @Nullable CommandSpec spec;

    @Override
    public void run() {
        Policy policy = PolicyFiles.load(policies);
        Platform platform = policy.platform();
        Map<String, List<Limit>> plans = published(policy);
        Credentials credentials = credentials(policy);
        Page page = html ? new HtmlPage() : new MarkdownPage();
        page.heading(1, "Rate limits");
        page.paragraph(
                "A request has to fit every limit that applies to it, and one that is refused uses up none of them. "
                        + credentials.advice + " "
                        + (platform.rejectsAnonymous()
                                ? "Without one, a request gets status 401."
                                : "Without one, you are counted by your IP address."));
        if (credentials == Credentials.BOTH && policy.allLimits().anyMatch(limit -> limit.countsBy(By.Kind.KEY))) {
            page.paragraph("If you send a token, a limit for each API key counts by your IP address.");
        }
        if (plans.values().stream().anyMatch(limits -> !limits.isEmpty())) {
            page.heading(2, "Plans");
            page.table(PlanTable.of(plans, credentials));
        }
        plans.forEach((name, limits) -> {
            page.heading(3, credentials.titleOf(name));
            page.list(
                    limits.isEmpty()
                            ? List.of("There are no limits of its own.")
                            : sentences(limits, credentials.onThePlan(name), plans.keySet()));
        });
        section(page, "For everyone", sentences(visible(platform.ip(), policy), credentials, plans.keySet()));
        section(page, "Endpoints", sentences(visible(platform.endpoints(), policy), credentials, plans.keySet()));
        if (platform.prices() != null) {
            PriceTable.addTo(page, platform.prices());
        }
        ResponseSections.addTo(
                page,
                platform.responses(),
                headers(policy.allLimits().anyMatch(limit -> limit.needsModelCall() && !limit.isMeter())));
        page.list(List.of(
                "Wait for as many seconds as the Retry-After header says, and then send the request again. It had no effect, so that is safe.",
                "If several of your clients share a limit, have each wait up to a quarter longer, at random.",
                "If you are refused again, wait twice as long each time, and stop after a few attempts. Where waiting cannot help, as when credit is needed, the detail says so.",
                "Treat a 503 with Retry-After in the same way."));
        PrintWriter out = requireNonNull(spec).commandLine().getOut();
        out.print(page.render());
        out.flush();
    }

    private Credentials credentials(Policy policy) {
        if (chosenCredentials == null) {
            return Credentials.suggestedBy(policy);
        }
        List<String> known = List.of("key", "token", "both");
        if (!known.contains(chosenCredentials.toLowerCase(Locale.ROOT))) {
            throw CommandFailure.wrongUsage("--credentials: " + Phrases.suggestion(chosenCredentials, known));
        }
        return Credentials.valueOf(chosenCredentials.toUpperCase(Locale.ROOT));
    }

    /** The plans that the page shows, with their limits. A plan without limits is usually for the company's own use. */
    private Map<String, List<Limit>> published(Policy policy) {
        Platform platform = policy.platform();
        Map<String, List<Limit>> plans = new LinkedHashMap<>();
        for (String name : chosenPlans.isEmpty() ? platform.plans().keySet() : chosenPlans) {
            LimitIndex plan = platform.plans().get(name.strip().toLowerCase(Locale.ROOT));
            if (plan == null) {
                throw CommandFailure.wrongUsage(
                        "--plans: " + Phrases.suggestion(name, platform.plans().keySet()));
            }
            plans.put(name.strip().toLowerCase(Locale.ROOT), visible(plan, policy));
        }
        if (platform.rejectsAnonymous()) {
            plans.remove(Caller.ANONYMOUS_PLAN);
        }
        if (chosenPlans.isEmpty()) {
            plans.entrySet()
                    .removeIf(plan -> plan.getValue().isEmpty() || plan.getKey().equals("internal"));
        }
        return plans;
    }

    private static List<Limit> visible(LimitIndex index, Policy policy) {
        List<Limit> limits = new ArrayList<>(index.all());
        limits.removeIf(limit -> limit.quota().shadow() || Boolean.TRUE.equals(limit.hidden()));
        policy.align(limits, Caller.ANONYMOUS);
        return limits;
    }

    private static List<String> sentences(List<Limit> limits, Credentials credentials, Set<String> plans) {
        return limits.stream()
                .map(limit -> Sentences.of(limit, credentials, plans))
                .toList();
    }

    private static void section(Page page, String heading, List<String> sentences) {
        if (!sentences.isEmpty()) {
            page.heading(2, heading);
            page.list(sentences);
        }
    }

    private Table headers(boolean isAboutModels) {
        List<String> known = List.of("ratelimit", "x-ratelimit", "structured", "openai");
        families.stream().filter(family -> !known.contains(family)).findAny().ifPresent(family -> {
            throw CommandFailure.wrongUsage("--headers: " + Phrases.suggestion(family, known));
        });
        Predicate<String> sent = family -> families.isEmpty() || families.contains(family);
        Table table = new Table("Header", "Meaning");
        Map.of("ratelimit", "RateLimit-", "x-ratelimit", "X-RateLimit-").entrySet().stream()
                .sorted(Map.Entry.comparingByKey())
                .filter(family -> sent.test(family.getKey()))
                .map(Map.Entry::getValue)
                .forEach(prefix -> table.row(prefix + "Limit", ResponseSections.meaningOf(Placeholder.LIMIT))
                        .row(prefix + "Remaining", ResponseSections.meaningOf(Placeholder.REMAINING))
                        .row(
                                prefix + "Reset",
                                ResponseSections.meaningOf(
                                        prefix.startsWith("X") ? Placeholder.RESET_AT : Placeholder.RESET_IN)));
        if (sent.test("structured")) {
            table.row("RateLimit-Policy", "Each limit by name, with its count (q) and its period in seconds (w)")
                    .row("RateLimit", "Each limit by name, with what is left (r) and the seconds until its reset (t)");
        }
        if (families.isEmpty() ? isAboutModels : families.contains("openai")) {
            table.row(
                            "x-ratelimit-limit-requests",
                            "The most requests that you can have; -remaining-requests and -reset-requests go with it")
                    .row("x-ratelimit-limit-tokens", "The same for tokens");
        }
        return table;
    }
}
