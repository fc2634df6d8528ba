package dev.sluice.app;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.sluice.edge.upstream.UpstreamFailures;
import dev.sluice.internal.keys.KeyService;
import dev.sluice.internal.limiter.DistributedRateLimiter;
import dev.sluice.internal.log.LineWriter;
import dev.sluice.internal.metering.Apis;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import reactor.core.publisher.Mono;

class ArchitectureTest {

    private static final JavaClasses SLUICE = new ClassFileImporter()
            .withImportOption(location -> !location.contains("/test-classes/") && !location.contains("-tests.jar"))
            .importPackages("dev.sluice");

    private static final String[] ADMISSION = {
        "dev.sluice.request..",
        "dev.sluice.internal.request..",
        "dev.sluice.internal.algorithm..",
        "dev.sluice.internal.policy",
        "dev.sluice.internal.admission.."
    };

    @Test
    void admissionIsPure() {
        noClasses()
                .that()
                .resideInAnyPackage(ADMISSION)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.springframework.cloud..",
                        "org.springframework.web.server..",
                        "reactor..",
                        "io.netty..",
                        "java.nio.file..",
                        "..store..",
                        "..limiter..",
                        "..internal.time..")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(InstantSource.class, Thread.class)
                .orShould()
                .callMethod(System.class, "nanoTime")
                .check(SLUICE);
    }

    @Test
    void theLimiterKnowsNoHttp() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.sluice.internal.limiter..", "dev.sluice.internal.store..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.springframework.http..",
                        "org.springframework.web..",
                        "org.springframework.cloud..",
                        "reactor.netty.http..",
                        "dev.sluice.internal.request..")
                .check(SLUICE);
    }

    @Test
    void theLibrarysPublicTypesAreThoseThatTheDocsNameOrSpringNeeds() throws IOException {
        String docs = Files.readString(Path.of("../docs/library.md"));

        assertThat(SLUICE.stream()
                        .filter(type -> !type.getPackageName().matches("dev\\.sluice\\.(internal|app|edge|cli).*"))
                        .filter(type ->
                                type.isTopLevelClass() && type.getModifiers().contains(JavaModifier.PUBLIC))
                        .map(JavaClass::getSimpleName)
                        .filter(name -> !docs.contains("`" + name + "`")))
                .containsExactly("SluiceAutoConfiguration");
    }

    @Test
    void theLibraryHasOneClockAndOneScheduler() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.sluice.internal..", "dev.sluice.autoconfigure..")
                .and()
                .resideOutsideOfPackage("dev.sluice.internal.time")
                .should()
                .callMethod(Instant.class, "now")
                .orShould()
                .callMethod(InstantSource.class, "system")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .orShould()
                .callMethod(Thread.class, "start")
                .orShould()
                .callMethod(Mono.class, "repeat")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(Executors.class)
                .check(SLUICE);
    }

    @Test
    void theEngineKnowsNoServer() {
        noClasses()
                .that(describe(
                        "are in the engine",
                        type -> type.getSource()
                                .orElseThrow()
                                .getUri()
                                .toString()
                                .contains("engine")))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.springframework.web.server..",
                        "org.springframework.http.server.reactive..",
                        "reactor.netty.http.server..")
                .check(SLUICE);
        noClasses()
                .that()
                .resideInAPackage("dev.sluice.internal.lifecycle")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.springframework..")
                .check(SLUICE);
    }

    /** Reactor's own scheduler takes a lock to cancel a timer. The classes that are left out never run on a request's loop. */
    @Test
    void everyTimerNamesItsScheduler() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.sluice.internal..", "dev.sluice.edge..")
                .and()
                .resideOutsideOfPackage("dev.sluice.internal.store..")
                .and()
                .doNotBelongToAnyOf(LineWriter.class, DistributedRateLimiter.class)
                .should()
                .callMethodWhere(describe("starts a timer on Reactor's scheduler", call -> {
                    List<String> parameters = call.getTarget().getRawParameterTypes().stream()
                            .map(JavaClass::getSimpleName)
                            .toList();
                    return call.getTargetOwner().getPackageName().equals("reactor.core.publisher")
                            && !call.getName().startsWith("block")
                            && parameters.contains("Duration")
                            && !parameters.contains("Scheduler");
                }))
                .check(SLUICE);
    }

    @Test
    void packagesHaveNoCycles() {
        slices().matching("dev.sluice.(**)").should().beFreeOfCycles().check(SLUICE);
    }

    @ParameterizedTest
    @CsvSource({
        "io.github.resilience4j.., dev.sluice.internal.limiter",
        "io.lettuce.., dev.sluice.internal.store.redis",
        "io.r2dbc.., dev.sluice.internal.store.sql",
        "org.yaml.., dev.sluice.internal.policy.load"
    })
    void aLibraryStaysInItsPackage(String library, String home) {
        noClasses()
                .that()
                .resideOutsideOfPackage(home)
                .and()
                .doNotBelongToAnyOf(RouteBeans.class, UpstreamFailures.class, KeyService.class, Apis.class)
                .should()
                .dependOnClassesThat()
                .resideInAPackage(library)
                .check(SLUICE);
    }

    /** Reactor passes the failure of its condition on, and then also logs it as an error that was dropped. */
    @Test
    void noMonoIsFilteredByAnother() {
        noClasses()
                .should()
                .callMethod(Mono.class, "filterWhen", Function.class)
                .check(SLUICE);
    }
}
