package dev.sluice.host;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.asm.ClassReader;
import org.springframework.asm.Type;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;
import org.springframework.util.ClassUtils;

/** Every method and field that the library refers to is in this app's Spring Boot, also where no other test comes. */
class LinkageTest {

    /** The tags of a constant pool's references to a field, a method and an interface's method. */
    private static final Set<Integer> REFERENCES = Set.of(9, 10, 11);

    /** The JDK, arrays, and the dependencies that this app does without. */
    private static final String ELSEWHERE = "java/.*|\\[.*|dev/sluice/.*|io/(fabric8|r2dbc|micrometer/tracing)/.*";

    @Test
    void nothingIsMissing() throws IOException {
        Set<List<String>> references = new HashSet<>();
        for (Resource file :
                new PathMatchingResourcePatternResolver().getResources("classpath*:dev/sluice/**/*.class")) {
            if (!file.getURL().toString().matches(".*/sluice/(testing|host)/.*|.*/test-classes/.*")) {
                references.addAll(referencesIn(new ClassReader(file.getContentAsByteArray())));
            }
        }
        references.removeIf(reference -> reference.get(0).matches(ELSEWHERE));

        assertThat(references).hasSizeGreaterThan(500);
        assertThat(references).filteredOn(reference -> !exists(reference)).isEmpty();
        assertThat(exists(List.of("reactor/core/publisher/Mono", "empty()V"))).isFalse();
    }

    /** Each as its class, and its name with its descriptor. */
    private static List<List<String>> referencesIn(ClassReader type) {
        char[] buffer = new char[type.getMaxStringLength()];
        return IntStream.range(1, type.getItemCount())
                .map(type::getItem)
                .filter(at -> at > 0 && REFERENCES.contains(type.readByte(at - 1)))
                .mapToObj(at -> {
                    int member = type.getItem(type.readUnsignedShort(at + 2));
                    return List.of(
                            type.readClass(at, buffer),
                            type.readUTF8(member, buffer) + type.readUTF8(member + 2, buffer));
                })
                .toList();
    }

    private static boolean exists(List<String> reference) {
        String name = reference.get(0).replace('/', '.');
        return ClassUtils.isPresent(name, null)
                && membersOf(ClassUtils.resolveClassName(name, null)).anyMatch(reference.get(1)::equals);
    }

    private static Stream<String> membersOf(Class<?> type) {
        return Stream.of(
                        Stream.of(type.getDeclaredMethods())
                                .map(method -> method.getName() + Type.getMethodDescriptor(method)),
                        Stream.of(type.getDeclaredConstructors())
                                .map(constructor -> "<init>" + Type.getConstructorDescriptor(constructor)),
                        Stream.of(type.getDeclaredFields())
                                .map(field -> field.getName() + Type.getDescriptor(field.getType())),
                        Stream.concat(
                                        Stream.ofNullable(type.isInterface() ? Object.class : type.getSuperclass()),
                                        Stream.of(type.getInterfaces()))
                                .flatMap(LinkageTest::membersOf))
                .flatMap(Function.identity());
    }
}
