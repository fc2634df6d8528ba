/**
 * The rules of admission, as pure functions. The gateway, {@code explain} and {@code replay} all take these steps:
 *
 * <pre>
 * Admission.plan   a request and its caller give a Plan, with the charges to ask for
 * (a store)        the charges give a LimitStatus each
 * Plan.decide      those give the Decision
 * RequestOutcome   how an admitted request went gives each charge's true cost
 * </pre>
 */
@NullMarked
package dev.sluice.internal.admission;

import org.jspecify.annotations.NullMarked;
