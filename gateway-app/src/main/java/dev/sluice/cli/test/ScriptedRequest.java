package dev.sluice.cli.test;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.body.Body;
import dev.sluice.internal.body.BodyReader;
import dev.sluice.internal.body.Fields;
import dev.sluice.internal.metering.ModelRequest;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.policy.load.TestCase;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.Pairs;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.RequestPath;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;

/** One request of a step, as limits see it. */
record ScriptedRequest(TestCase.Step step, long number) implements Request {

    @Override
    public String method() {
        return step.request().method();
    }

    @Override
    public RequestPath path() {
        return new RequestPath(numbered(step.request().target()).split("\\?", 2)[0]);
    }

    @Override
    public @Nullable ActionCall action() {
        return step.request().action();
    }

    @Override
    public ClientAddress address() {
        return ClientAddress.of(step.request().address(), 64, false);
    }

    @Override
    public List<String> headers(String name) {
        return valueIn(step.request().headers(), name);
    }

    @Override
    public List<String> queryParameters(String name) {
        return Pairs.inQuery(numbered(step.request().target()), name);
    }

    @Override
    public List<String> cookies(String name) {
        return Pairs.inCookies(headers("cookie"), name);
    }

    @Override
    public String bodyField(String name) {
        return Fields.valueOf(
                name, body(), Pairs.namesInQuery(numbered(step.request().target())));
    }

    @Override
    public List<String> bodyValues(String name) {
        return Fields.valuesOf(name, body());
    }

    @Override
    public List<String> tools() {
        return method().equals("POST")
                ? step.request().tools().stream().map(this::numbered).toList()
                : List.of();
    }

    @Override
    public ModelCall modelCall() {
        TokenUsage tokens = step.answer().tokens();
        if (action() != null) {
            return new ModelCall(
                    step.request().model(),
                    false,
                    tokens.input(),
                    tokens.input() + tokens.output() == 0 ? ModelCall.NO_CAP : tokens.output(),
                    false);
        }
        return requireNonNullElseGet(ModelCall.ofHead(this), () -> {
            ModelCall call = ModelRequest.madeUp(path(), step.request().body());
            String model = step.request().model();
            return call.madeUp(model == null ? call.model() : model, false, tokens.input(), call.outputCap());
        });
    }

    @Override
    public long contentLength() {
        return step.request().bytes();
    }

    /** The head of the upstream's answer. Any header but those of a pause has the reported cost. */
    RequestOutcome.Response response() {
        TestCase.Answer answer = step.answer();
        return new RequestOutcome.Response(
                answer.status(),
                name -> Stream.ofNullable(
                                name.equals("retry-after")
                                        ? answer.retryAfterSeconds()
                                        : name.equals("retry-after-ms") ? null : answer.cost())
                        .map(String::valueOf)
                        .toList(),
                true);
    }

    /** What it truly costs a limit once it is over. */
    long trueCost(Charge charge, boolean admitted) {
        TestCase.Answer answer = step.answer();
        Long cost = answer.cost();
        if (charge.isFinal()) {
            return charge.quota().isInFlight()
                    ? 0
                    : admitted
                                    && cost != null
                                    && charge.limit()
                                            .takesAStatedCost(modelCall().hasFigures())
                            ? cost
                            : charge.cost();
        }
        Map<String, Long> inTheJson = cost != null && charge.limit().cost() instanceof Cost.ResponseJson json
                ? Map.of(json.path(), cost)
                : Map.of();
        return new RequestOutcome(
                        admitted ? response() : null,
                        new RequestOutcome.End(
                                true, answer.micros(), contentLength(), admitted, admitted && cost != null ? cost : 0),
                        new RequestOutcome.Usage(
                                modelCall(),
                                admitted && answer.status() < 300 ? answer.tokens() : TokenUsage.NONE,
                                inTheJson,
                                true))
                .costOf(charge);
    }

    /** It is JSON unless a header says otherwise, and a form is read up to the gateway's default size. */
    private Body body() {
        HttpHeaders headers = new HttpHeaders();
        headers.setContentType(MediaType.APPLICATION_JSON);
        step.request().headers().forEach(headers::set);
        headers.setContentLength(contentLength());
        return requireNonNullElse(
                BodyReader.refusedByItsHeaders(headers),
                path -> valueIn(step.request().body(), path));
    }

    private List<String> valueIn(Map<String, String> values, String name) {
        return Stream.ofNullable(values.get(name.toLowerCase(Locale.ROOT)))
                .map(this::numbered)
                .toList();
    }

    private String numbered(String text) {
        return text.replace("{n}", Long.toString(number));
    }
}
