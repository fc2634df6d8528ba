/** Spring Boot's part: settings, auto-configuration, health, and start-up errors that read well. */
@NullMarked
package dev.sluice.autoconfigure;

import org.jspecify.annotations.NullMarked;
