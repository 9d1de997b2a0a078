package dev.punctual;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * Finds {@link VarHandle}s. The first call at each place where one is used allocates, so its owner
 * makes that call in a constructor, where running out of memory loses nothing.
 */
final class Handles {
  private Handles() {}

  static VarHandle find(MethodHandles.Lookup owner, String field, Class<?> type) {
    try {
      return owner.findVarHandle(owner.lookupClass(), field, type);
    } catch (ReflectiveOperationException missing) {
      throw new LinkageError(owner.lookupClass() + " has no field " + field, missing);
    }
  }
}
