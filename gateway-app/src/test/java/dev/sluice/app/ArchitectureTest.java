package dev.sluice.app;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {

    private static final JavaClasses SLUICE = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("/testing/")
                    && !location.contains("/sluice/client/")
                    && !location.contains("-tests.jar"))
            .importPackages("dev.sluice");

    /** Each may use only those before it. */
    private static final List<String> PACKAGES = List.of(
            "count",
            "request",
            "policy",
            "load",
            "match",
            "store",
            "decide",
            "settle",
            "proxy",
            "overload",
            "identify",
            "intervene",
            "respond",
            "report",
            "filter",
            "once",
            "reload",
            "admin",
            "boot",
            "edge",
            "cli",
            "oncall",
            "logs",
            "replay",
            "suggest",
            "publish",
            "app");

    @Test
    void dependenciesPointOneWay() {
        for (int i = 0; i < PACKAGES.size() - 1; i++) {
            noClasses()
                    .that()
                    .resideInAnyPackage(packages(PACKAGES.subList(i, i + 1)))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(packages(PACKAGES.subList(i + 1, PACKAGES.size())))
                    .check(SLUICE);
        }
        slices().matching("dev.sluice.(**)").should().beFreeOfCycles().check(SLUICE);
        assertThat(SLUICE.getPackage("dev.sluice").getSubpackages())
                .allMatch(sub -> PACKAGES.contains(sub.getRelativeName()));
    }

    @Test
    void policiesKnowNoGatewayReactorOrRedis() {
        noClasses()
                .that()
                .resideInAnyPackage(packages(PACKAGES.subList(0, PACKAGES.indexOf("store"))))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.springframework.cloud..", "reactor..", "io.lettuce..")
                .check(SLUICE);
    }

    @Test
    void countingKnowsNoHttp() {
        noClasses()
                .that()
                .resideInAnyPackage(packages(List.of("store", "decide")))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.springframework.http..", "org.springframework.web..", "org.springframework.cloud..")
                .check(SLUICE);
    }

    @ParameterizedTest
    @CsvSource({
        "io.github.resilience4j.., dev.sluice.decide",
        "io.lettuce.., dev.sluice.store.redis",
        "io.r2dbc.., dev.sluice.store.sql",
        "org.yaml.., dev.sluice.load"
    })
    void aLibraryStaysInItsPackage(String library, String home) {
        noClasses()
                .that()
                .resideOutsideOfPackage(home)
                .should()
                .dependOnClassesThat()
                .resideInAPackage(library)
                .check(SLUICE);
    }

    private static String[] packages(List<String> names) {
        return names.stream().map(name -> "dev.sluice." + name + "..").toArray(String[]::new);
    }
}
