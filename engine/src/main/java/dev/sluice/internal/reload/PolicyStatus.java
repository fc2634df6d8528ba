package dev.sluice.internal.reload;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import java.util.List;

/**
 * How one replica's policy stands.
 *
 * @param version "none" until it has a policy
 * @param consequences what has become of the tenants that have an error, in sentences
 * @param leftOut the names of the limits that it does without, since it only decides for another proxy
 */
public record PolicyStatus(
        String version,
        int tenants,
        int errors,
        List<String> firstErrors,

        @JsonSetter(nulls = Nulls.AS_EMPTY) @JsonInclude(JsonInclude.Include.NON_EMPTY)
        List<String> consequences,

        @JsonSetter(nulls = Nulls.AS_EMPTY) @JsonInclude(JsonInclude.Include.NON_EMPTY)
        List<String> leftOut) {}
