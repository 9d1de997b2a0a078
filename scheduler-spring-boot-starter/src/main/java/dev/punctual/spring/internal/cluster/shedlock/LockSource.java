package dev.punctual.spring.internal.cluster.shedlock;

import net.javacrumbs.shedlock.core.LockProvider;

/** Where the locks come from: a provider of the application's, or the one that Punctual makes. */
interface LockSource {
  /** Returns the provider's class, which is known without a call to the store. */
  Class<? extends LockProvider> type();

  /** Returns the provider. This may wait for the store, and fail as a call to it would. */
  LockProvider provider();

  /** Says what to do if the store refuses the provider's statements. */
  String remedy();

  /** Checks the table in which a trial has just left a lock. This waits for the store. */
  default void checkTableOf(String lockName) {}

  /**
   * ShedLock says that it cannot use the database's clock both where that is so and where it could
   * not ask which database it has. This throws the true cause, if it can be found.
   */
  default void explainUnsupported(UnsupportedOperationException failure) {}

  /** Returns the source of a provider about whose store nothing else is known. */
  static LockSource of(LockProvider provider) {
    return new Plain(provider);
  }

  /** A provider of the application's. */
  class Plain implements LockSource {
    private final LockProvider provider;

    protected Plain(LockProvider provider) {
      this.provider = provider;
    }

    @Override
    public Class<? extends LockProvider> type() {
      return provider.getClass();
    }

    @Override
    public LockProvider provider() {
      return provider;
    }

    @Override
    public String remedy() {
      return "Create its table, with a script shedlock-*.sql from dev/punctual/store in Punctual's jar or as ShedLock's documentation shows. Or remove your LockProvider bean and set punctual.store.initialize-schema=always, and Punctual makes a provider and its table";
    }
  }
}
