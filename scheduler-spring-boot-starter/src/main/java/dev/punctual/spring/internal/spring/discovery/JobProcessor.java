package dev.punctual.spring.internal.spring.discovery;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.run.runner.BeanInstance;
import io.micrometer.observation.ObservationRegistry;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.config.ScheduledTask;
import org.springframework.scheduling.config.TaskSchedulerRouter;
import org.springframework.scheduling.support.ScheduledMethodRunnable;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/**
 * Takes the place of Spring's processor, to say which job each task is. Spring still reads the
 * annotations, picks the scheduler, and cancels a bean's tasks when the bean is destroyed.
 */
public final class JobProcessor extends ScheduledAnnotationBeanPostProcessor {
  private static final boolean REACTIVE_STREAMS =
      ClassUtils.isPresent("org.reactivestreams.Publisher", JobProcessor.class.getClassLoader());

  /** A bean with jobs. Only the thread that initializes it changes this. */
  private static final class Owner {
    final Object bean;
    final List<ScheduledMethod> methods;
    final Map<ScheduledMethod, BeanInstance> instances = new HashMap<>();
    final List<Runnable> whenDestroyed = new ArrayList<>();

    /** What {@link #createRunnable} is to give Spring next. */
    @Nullable Runnable reactive;

    @Nullable Declaration declaration;

    Owner(Object bean, List<ScheduledMethod> methods) {
      this.bean = bean;
      this.methods = methods;
    }
  }

  private final ScheduledMethods methods;
  private final Supplier<JobCatalog> catalog;
  private final JobRegistrar registrar;
  private final Supplier<ObservationRegistry> observations;
  private final BooleanSupplier hasOwnAsyncHandler;

  /** By the object behind any proxy, which is the one that Spring destroys. */
  private final Map<Object, Owner> owners = Collections.synchronizedMap(new IdentityHashMap<>());

  /** Asks the bean factory for the catalog only when the first job is scheduled. */
  public static JobProcessor create(
      ScheduledMethods methods, ConfigurableListableBeanFactory beans) {
    Supplier<JobCatalog> catalog = SingletonSupplier.of(() -> beans.getBean(JobCatalog.class));
    return new JobProcessor(methods, beans, catalog, new JobRegistrar(catalog, beans));
  }

  /**
   * A processor that sends jobs to the bean {@code taskScheduler} although a library's scheduler
   * wins wherever one is asked for by type. The router is no bean, since it would be made before
   * the other post-processors.
   */
  public static JobProcessor createRouted(
      ScheduledMethods methods, ConfigurableListableBeanFactory beans) {
    TaskSchedulerRouter router =
        new TaskSchedulerRouter() {
          @Override
          protected TaskScheduler determineDefaultScheduler() {
            return beans.getBean(DEFAULT_TASK_SCHEDULER_BEAN_NAME, TaskScheduler.class);
          }
        };
    router.setBeanFactory(beans);
    JobProcessor processor = create(methods, beans);
    processor.setScheduler(router);
    return processor;
  }

  private JobProcessor(
      ScheduledMethods methods,
      ListableBeanFactory beans,
      Supplier<JobCatalog> catalog,
      JobRegistrar registrar) {
    super(registrar);
    this.methods = methods;
    this.catalog = catalog;
    this.registrar = registrar;
    this.observations =
        () -> requireNonNullElse(registrar.getObservationRegistry(), ObservationRegistry.NOOP);
    Supplier<Boolean> handler = SingletonSupplier.of(() -> Interceptors.hasOwnAsyncHandler(beans));
    this.hasOwnAsyncHandler = handler::get;
  }

  /** Tells whether the application has set a scheduler, in place of Spring's search for one. */
  public boolean hasChosenScheduler() {
    return !(registrar.getScheduler() instanceof TaskSchedulerRouter);
  }

  /** A refusal must stop start-up, which it cannot do from an event multicaster's thread. */
  @Override
  public boolean supportsAsyncExecution() {
    return false;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String beanName) {
    List<ScheduledMethod> found = methods.ofBean(bean, beanName);
    if (found.isEmpty()) {
      return bean; // Spring would search all of its methods a second time.
    }
    owners.put(targetOf(bean), new Owner(bean, found));
    Interceptors.install(bean, found, hasOwnAsyncHandler);
    return super.postProcessAfterInitialization(bean, beanName);
  }

  @Override
  protected void processScheduled(Scheduled annotation, Method method, Object bean) {
    Owner owner = requireNonNull(owners.get(targetOf(bean)));
    ScheduledMethod known =
        owner.methods.stream()
            .filter(each -> each.method.getName().equals(method.getName()))
            .findAny()
            .orElseThrow();
    BeanInstance instance =
        owner.instances.computeIfAbsent(known, any -> new BeanInstance(known.whenDeclined()));
    Declaration declaration = new Declaration(known, annotation, bean, instance, catalog);
    owner.declaration = declaration;
    owner.reactive = null;
    if (!REACTIVE_STREAMS || !ReactiveMethod.isReactive(method)) {
      registrar.declare(declaration, () -> super.processScheduled(annotation, method, bean));
      return;
    }
    // Spring's own subscriber hides errors and cannot be cancelled, so Spring is shown a plain
    // method.
    ReactiveMethod reactive = new ReactiveMethod(declaration, bean, method, observations);
    owner.reactive = reactive;
    owner.whenDestroyed.add(reactive::cancelAll);
    try {
      registrar.declare(
          declaration, () -> super.processScheduled(annotation, ObservedCall.RUN, bean));
    } catch (IllegalStateException invalid) {
      throw new IllegalStateException(
          String.valueOf(invalid.getMessage()).replace("'run'", "'" + method.getName() + "'"),
          invalid.getCause());
    }
  }

  @Override
  protected Runnable createRunnable(Object bean, Method method, @Nullable String qualifier) {
    Owner owner = requireNonNull(owners.get(targetOf(bean)));
    if (owner.reactive != null) {
      return owner.reactive;
    }
    var checked = (ScheduledMethodRunnable) super.createRunnable(bean, method, qualifier);
    return new PlainMethod(requireNonNull(owner.declaration), checked, observations);
  }

  @Override
  public Set<ScheduledTask> getScheduledTasks() {
    return registrar.inForce(super.getScheduledTasks());
  }

  @Override
  public boolean requiresDestruction(Object bean) {
    return owners.containsKey(bean) || super.requiresDestruction(bean);
  }

  /** Spring 6 files a bean's tasks under its proxy, and then looks for them under its target. */
  @Override
  public void postProcessBeforeDestruction(Object bean, String beanName) {
    super.postProcessBeforeDestruction(bean, beanName);
    Owner owner = owners.remove(targetOf(bean));
    if (owner != null) {
      super.postProcessBeforeDestruction(owner.bean, beanName);
      owner.whenDestroyed.forEach(Runnable::run);
    }
  }

  @Override
  public void destroy() {
    super.destroy();
    List<Owner> left = new ArrayList<>(owners.values());
    owners.clear();
    left.forEach(owner -> owner.whenDestroyed.forEach(Runnable::run));
  }

  private static Object targetOf(Object bean) {
    Object target = AopProxyUtils.getSingletonTarget(bean);
    return target == null ? bean : targetOf(target);
  }
}
