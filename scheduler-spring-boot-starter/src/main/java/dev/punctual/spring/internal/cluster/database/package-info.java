/**
 * The application's database: connections, tables and SQL. It is loaded only where there is Boot's
 * JDBC support. Its tables are a stored format.
 */
@NullMarked
package dev.punctual.spring.internal.cluster.database;

import org.jspecify.annotations.NullMarked;
