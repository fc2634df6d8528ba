/** The SQL store: one table in MySQL or MariaDB, and the Java algorithms in a transaction. */
@NullMarked
package dev.sluice.internal.store.sql;

import org.jspecify.annotations.NullMarked;
