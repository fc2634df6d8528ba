/** The edge's settings, which all of its parts read. */
@NullMarked
package dev.sluice.edge.settings;

import org.jspecify.annotations.NullMarked;
