package dev.punctual.spring.internal.spring.discovery;

import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.Work;
import dev.punctual.spring.jobs.JobRun;
import java.lang.reflect.Method;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import kotlin.Unit;
import kotlin.coroutines.AbstractCoroutineContextElement;
import kotlin.coroutines.CoroutineContext;
import kotlinx.coroutines.Dispatchers;
import kotlinx.coroutines.Job;
import kotlinx.coroutines.ThreadContextElement;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.CoroutinesUtils;

/**
 * Takes a run along to each thread that a suspending function resumes on. Cancelling a coroutine
 * only asks it to stop, so this also keeps the run open until it has.
 */
final class Coroutine extends AbstractCoroutineContextElement
    implements ThreadContextElement<JobRun.Scope> {
  private static final CoroutineContext.Key<Coroutine> KEY = new CoroutineContext.Key<>() {};

  private final Run run;

  /** Kotlin's jobs that are parts of the run. There are two if the bean has a proxy. */
  private final Set<Job> followed = ConcurrentHashMap.newKeySet();

  private Coroutine(Run run) {
    super(KEY);
    this.run = run;
  }

  /** Returns a publisher that calls the function, within the run if there is one. */
  static Publisher<?> of(Method function, Object bean, @Nullable Run run) {
    Object[] continuation = {null};
    return run == null
        ? CoroutinesUtils.invokeSuspendingFunction(function, bean, continuation)
        : CoroutinesUtils.invokeSuspendingFunction(
            Dispatchers.getUnconfined().plus(new Coroutine(run)), function, bean, continuation);
  }

  @Override
  public JobRun.Scope updateThreadContext(CoroutineContext context) {
    Job job = context.get(Job.Key);
    if (job != null && job.getParent() == null && followed.add(job)) {
      Work.Part part = run.work.detach(() -> {});
      job.invokeOnCompletion(
          cause -> {
            followed.remove(job);
            // Until it is cancelled, the subscriber is told of a failure, and afterwards nobody
            // else.
            boolean unheard = run.stopCause() != null && !(cause instanceof CancellationException);
            part.end(unheard ? cause : null);
            return Unit.INSTANCE;
          });
    }
    return run.work.enter();
  }

  @Override
  public void restoreThreadContext(CoroutineContext context, JobRun.Scope scope) {
    scope.close();
  }
}
