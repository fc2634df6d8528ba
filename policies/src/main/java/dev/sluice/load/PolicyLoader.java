package dev.sluice.load;

import static java.util.stream.Collectors.joining;

import dev.sluice.load.TenantReader.Claim;
import dev.sluice.policy.ApiKey;
import dev.sluice.policy.Origin;
import dev.sluice.policy.Policy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Compiles policy files. An error in a tenant's file costs that file's tenants, and no others. */
public final class PolicyLoader {

    private final Problems problems = new Problems();

    private PolicyLoader() {}

    public static LoadedPolicy load(Path directory) {
        PolicyLoader loader = new PolicyLoader();
        try {
            return loader.compile(directory.toString(), PolicyDirectory.read(directory, loader.problems));
        } catch (IOException e) {
            String cause = Files.isDirectory(directory)
                    ? "cannot be read (" + e.getClass().getSimpleName() + ")"
                    : Files.exists(directory)
                            ? "expected a directory of policy files, found a file"
                            : "no such directory";
            loader.problems.error(Place.of(directory.toString(), 0), cause);
            return new LoadedPolicy(null, loader.problems.inOrder());
        }
    }

    /** Loads files from anywhere; {@code source} names them as a whole in messages. */
    public static LoadedPolicy load(String source, List<PolicyFile> files) {
        return new PolicyLoader().compile(source, files);
    }

    private LoadedPolicy compile(String source, List<PolicyFile> files) {
        int errors = problems.errorCount();
        PlatformReader platform = readPlatform(
                source, files.stream().filter(PolicyFile::isPlatform).toList());
        boolean usable = problems.errorCount() == errors;

        TenantReader tenants = new TenantReader(problems, platform);
        List<Claim> claims = files.stream()
                .filter(file -> !file.isPlatform())
                .flatMap(file -> readTenants(file, tenants).stream())
                .toList();
        List<Claim> granted = uncontested(
                claims, claim -> claim.tenant().name(), claim -> claim.tenant().origin(), "tenant");
        List<ApiKey> keys = uncontested(
                granted.stream().flatMap(claim -> claim.keys().stream()).toList(),
                ApiKey::sha256,
                ApiKey::origin,
                "key");
        if (platform == null || !usable) {
            return new LoadedPolicy(null, problems.inOrder());
        }
        Policy policy = new Policy(
                platform.platform(), granted.stream().map(Claim::tenant).toList(), keys);
        Reachability.check(policy, problems);
        return new LoadedPolicy(policy, problems.inOrder());
    }

    private @Nullable PlatformReader readPlatform(String source, List<PolicyFile> files) {
        if (files.size() != 1) {
            String found = files.isEmpty()
                    ? "none"
                    : files.stream().map(PolicyFile::name).collect(joining(" and "));
            problems.error(
                    Place.of(source, 0), "expected one file named platform.yaml or platform.yml, found " + found);
            return null;
        }
        int errors = problems.errorCount();
        List<Value> documents = YamlDocuments.parse(files.get(0), problems);
        if (documents.isEmpty() && problems.errorCount() == errors) {
            problems.error(Place.of(files.get(0).name(), 0), "expected ip, plans or endpoints, found an empty file");
        }
        return documents.isEmpty() ? null : new PlatformReader(documents, problems);
    }

    private List<Claim> readTenants(PolicyFile file, TenantReader tenants) {
        int errors = problems.errorCount();
        List<Claim> claims = new ArrayList<>();
        for (Value document : YamlDocuments.parse(file, problems)) {
            Claim claim = tenants.read(document);
            if (claim != null) {
                claims.add(claim);
            }
        }
        if (problems.errorCount() > errors) {
            return List.of();
        }
        if (claims.isEmpty()) {
            problems.warn(Place.of(file.name(), 0), "there is no tenant in this file");
        }
        return claims;
    }

    /** Nothing says which of two claims is the true one, so neither counts. */
    private <T> List<T> uncontested(
            List<T> claims, Function<T, String> subject, Function<T, Origin> origin, String what) {
        Map<String, List<T>> bySubject =
                claims.stream().collect(Collectors.groupingBy(subject, LinkedHashMap::new, Collectors.toList()));
        List<T> granted = new ArrayList<>();
        for (List<T> rivals : bySubject.values()) {
            if (rivals.size() == 1) {
                granted.add(rivals.get(0));
                continue;
            }
            for (int i = 0; i < rivals.size(); i++) {
                Origin here = origin.apply(rivals.get(i));
                problems.error(
                        Place.of(here.file(), here.line()),
                        "duplicate " + what + "; it is also at " + origin.apply(rivals.get(i == 0 ? 1 : 0))
                                + ", so neither is loaded");
            }
        }
        return granted;
    }
}
