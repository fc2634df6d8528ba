package dev.sluice.app;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.openqa.selenium.Keys;

/**
 * The console of a gateway, in a browser. With {@code -Dphone} it has a phone's size. With {@code -Dscreenshots=DIR} each test leaves
 * a picture there.
 */
final class ConsolePage extends Browser {

    static final String TOKEN = "the-token";

    ConsolePage() throws IOException {
        setUsualSize();
    }

    void setUsualSize() {
        emulate(Boolean.getBoolean("phone") ? 360 : 1280, Boolean.getBoolean("phone") ? 740 : 900, "light");
    }

    void openSignedOut(Jar gateway) {
        driver().get(gateway.management().url() + "/actuator/sluice/console");
        script("sessionStorage.clear()");
        driver().navigate().refresh();
        awaitText("#sign-in", "Admin token");
    }

    void open(Jar gateway) {
        open(gateway, TOKEN);
    }

    void open(Jar gateway, String token) {
        driver().get("about:blank");
        driver().get(gateway.management().url() + "/actuator/sluice/console#token=" + token);
        awaitText("#replicas", "policy");
    }

    void search(String text) {
        fill("#search input", text, Keys.ENTER);
    }

    void explain(String method, String path, String tenant) {
        find("#explain [name=method]").sendKeys(method);
        fill("#explain [name=tenant]", tenant);
        fill("#explain [name=path]", path, Keys.ENTER);
    }

    /** Presses the open dialog's main button, once the dialog has said this. */
    void confirm(String text) {
        awaitText("dialog", text);
        snapshot();
        click("dialog .primary");
    }

    void snapshot() {
        String directory = System.getProperty("screenshots");
        if (directory != null) {
            String test = StackWalker.getInstance()
                    .walk(frames -> frames.filter(frame -> frame.getClassName().endsWith("IT"))
                            .findFirst()
                            .orElseThrow()
                            .getMethodName());
            try {
                photograph(Files.createTempFile(Files.createDirectories(Path.of(directory)), test, ".png"));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
