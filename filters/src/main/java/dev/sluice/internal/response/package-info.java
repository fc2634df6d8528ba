/** Tells the client what was decided: quota headers on every limited response, and a problem body on a refusal. */
@NullMarked
package dev.sluice.internal.response;

import org.jspecify.annotations.NullMarked;
