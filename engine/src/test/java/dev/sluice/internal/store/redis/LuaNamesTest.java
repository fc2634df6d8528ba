package dev.sluice.internal.store.redis;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Lua reads a misspelt field as nil, and finds a misspelt variable only when its line runs. */
class LuaNamesTest {

    private static final Set<String> BUILT_IN = Set.of(
            ("and break do else elseif end false for function if in local nil not or repeat return then true until while "
                            + "KEYS ARGV redis struct string math table next pairs select unpack")
                    .split(" ", -1));

    private static final String NAME = "[A-Za-z_]\\w*";

    @Test
    void everyNameThatIsReadIsDefined() {
        assertThat(undefinedIn(Script.source())).isEmpty();
    }

    @Test
    void aMisspeltNameIsFound() {
        assertThat(undefinedIn(Script.source()
                        .replace("before.opened_under", "before.opened")
                        .replace("local own, _,", "local owned, _,")))
                .containsExactlyInAnyOrder(".opened", "own");
    }

    private static Set<String> undefinedIn(String script) {
        String code = script.replaceAll(
                "--.*|'[^']*'|\\.\\.|\\b(redis|struct|string|math|table)\\.\\w+|:\\w+|\\.err\\b", " ");
        Set<String> fields = namesIn(code, "(?m)^[ \\t]*((?:[\\w.\\[\\]]+, )*[\\w.\\[\\]]+) = ", "(?<=\\.)" + NAME);
        Set<String> keys = namesIn(code, "[{,]\\s*(" + NAME + ") = ", NAME);
        Set<String> variables =
                namesIn(code, "(?:local function|local|for|function[\\w ]*\\() ?((?:\\w+, )*\\w+)", NAME);
        variables.addAll(namesIn(code, "function \\w+\\(([^)]*)", NAME));
        Set<String> undefined = new TreeSet<>();
        namesIn(code, "\\.(" + NAME + ")", NAME).stream()
                .filter(field -> !fields.contains(field) && !keys.contains(field))
                .forEach(field -> undefined.add("." + field));
        namesIn(code, "(?<![\\w.])(" + NAME + ")\\b(?! = )", NAME).stream()
                .filter(name -> !variables.contains(name) && !BUILT_IN.contains(name))
                .forEach(undefined::add);
        return undefined;
    }

    /** The names within the first group of each match. */
    private static Set<String> namesIn(String code, String place, String name) {
        return Pattern.compile(place)
                .matcher(code)
                .results()
                .flatMap(found -> Pattern.compile(name).matcher(found.group(1)).results())
                .map(MatchResult::group)
                .collect(Collectors.toCollection(HashSet::new));
    }
}
