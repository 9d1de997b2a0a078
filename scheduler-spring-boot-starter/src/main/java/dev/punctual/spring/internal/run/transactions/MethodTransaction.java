package dev.punctual.spring.internal.run.transactions;

import dev.punctual.spring.internal.run.runner.JobCode;
import dev.punctual.spring.internal.run.runner.MethodCall;
import dev.punctual.spring.internal.support.Failures;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.interceptor.DefaultTransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.interceptor.TransactionInterceptor;

/**
 * The transaction that Punctual puts around the method of a job that is exactly once. It behaves as
 * {@code Transactional} does, but any exception rolls it back.
 */
final class MethodTransaction extends TransactionAspectSupport {
  @SuppressWarnings("serial")
  private static final class RollsBackAlways extends DefaultTransactionAttribute {
    @Override
    public boolean rollbackOn(Throwable failure) {
      return true;
    }
  }

  /** Leaves the method to the transaction that its own {@code Transactional} has begun. */
  static final MethodTransaction OF_THE_METHOD = new MethodTransaction(JobCode.TASK);

  private final JobCode code;

  private MethodTransaction(JobCode code) {
    this.code = code;
  }

  static MethodTransaction begunBy(PlatformTransactionManager manager, JobCode code) {
    MethodTransaction transaction = new MethodTransaction(code);
    RollsBackAlways attribute = new RollsBackAlways();
    transaction.setTransactionAttributeSource((method, type) -> attribute);
    transaction.setTransactionManager(manager);
    return transaction;
  }

  /** Returns the manager that an interceptor would use for a method. */
  static @Nullable TransactionManager managerOf(
      TransactionInterceptor interceptor,
      TransactionAttribute attribute,
      JobCode code,
      BeanFactory beans) {
    MethodTransaction likeIt = new MethodTransaction(code);
    likeIt.setTransactionManager(interceptor.getTransactionManager());
    likeIt.setBeanFactory(beans);
    return likeIt.determineTransactionManager(attribute, code.type());
  }

  <E extends Throwable> @Nullable Object around(MethodCall<E> method) throws E {
    if (this == OF_THE_METHOD) {
      return method.call();
    }
    try {
      return invokeWithinTransaction(code.method(), code.type(), method::call);
    } catch (Throwable thrown) {
      Failures.<E>rethrow(thrown);
      return null;
    }
  }
}
