package dev.punctual.spring.internal.model.settings;

/** When Punctual creates its tables. Boot's own type for this is in a module that is optional. */
public enum SchemaMode {
  /** In any database. */
  ALWAYS,
  /** Only in a database that lives in memory. */
  EMBEDDED,
  /** In none. */
  NEVER
}
