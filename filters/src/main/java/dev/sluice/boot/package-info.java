/** Spring Boot's part: settings, auto-configuration, health, and start-up errors that read well. */
@NullMarked
package dev.sluice.boot;

import org.jspecify.annotations.NullMarked;
