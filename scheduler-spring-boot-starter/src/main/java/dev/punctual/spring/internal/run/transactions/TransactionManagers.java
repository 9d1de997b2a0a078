package dev.punctual.spring.internal.run.transactions;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.JobCode;
import dev.punctual.spring.internal.run.runner.JobTransactions;
import dev.punctual.spring.internal.run.runner.Transactions;
import java.lang.reflect.AnnotatedElement;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.NoSuchBeanDefinitionException;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.interceptor.TransactionInterceptor;
import org.springframework.util.ClassUtils;

/**
 * Finds out, for each durable job, whether a transaction covers its work and can carry its success.
 * That waits until all beans have been made, since a manager may depend on one that adds a job.
 */
public final class TransactionManagers
    implements Transactions, SmartInitializingSingleton, AopInfrastructureBean {
  private static final List<String> ANNOTATIONS =
      List.of(
          "org.springframework.transaction.annotation.Transactional",
          "jakarta.transaction.Transactional");

  /** Is shared by any number of jobs that are added at run time. It never has a line to log. */
  private static final Coverage PLAIN_TASK =
      new Coverage(
          "",
          false,
          () ->
              Coverage.Findings.without(
                  "It is not exactly-once, so the work of its task commits apart from its success"));

  private final ListableBeanFactory beans;

  /** By the names of jobs and families. A bean that is made again has the same code. */
  private final Map<String, Coverage> byName = new ConcurrentHashMap<>();

  private final Map<ManagerListener, Cluster.Location> locations = new ConcurrentHashMap<>();
  private volatile boolean started;

  public TransactionManagers(ListableBeanFactory beans) {
    this.beans = beans;
  }

  @Override
  public JobTransactions of(
      String name, JobSettings settings, JobCode code, Function<Object, Cluster.Location> locator) {
    if (code.equals(JobCode.TASK) && !settings.isExactlyOnce()) {
      PLAIN_TASK.inspect();
      return PLAIN_TASK;
    }
    Coverage coverage =
        byName.computeIfAbsent(
            name,
            any ->
                new Coverage(
                    name,
                    settings.isExactlyOnce(),
                    () -> new Inspection(name, settings, code, locator).findings()));
    if (started) {
      coverage.inspect();
    }
    return coverage;
  }

  @Override
  public void afterSingletonsInstantiated() {
    started = true;
    byName.values().forEach(Coverage::inspect);
  }

  /** One look at one job. */
  private final class Inspection {
    private final String name;
    private final JobSettings settings;
    private final JobCode code;
    private final Function<Object, Cluster.Location> locator;

    // What the method's own Transactional says, if its proxy applies one.
    private @Nullable TransactionAttribute attribute;
    private @Nullable ManagerListener manager;

    Inspection(
        String name,
        JobSettings settings,
        JobCode code,
        Function<Object, Cluster.Location> locator) {
      this.name = name;
      this.settings = settings;
      this.code = code;
      this.locator = locator;
    }

    Coverage.Findings findings() {
      readAnnotation();
      if (settings.isExactlyOnce()) {
        return new Coverage.Findings(
            attribute, settings.disabled() ? null : demandedTransaction(), null, null);
      }
      if (attribute == null && ANNOTATIONS.stream().noneMatch(this::isOnMethod)) {
        return Coverage.Findings.without(
            "Its method is not @Transactional and it is not exactly-once, so its work commits apart from its success");
      }
      String whyNot = code.obstacle() != null ? code.obstacle() : flawOfAnnotation();

      if (whyNot != null && !settings.disabled()) {
        requireNonNull(byName.get(name)).warn(whyNot);
      }
      return new Coverage.Findings(
          attribute,
          null,
          whyNot,
          whyNot == null && locationOf(manager) == Cluster.Location.UNKNOWN
              ? "Until a run has succeeded, Punctual cannot tell which database its transaction is on, as behind a router"
              : null);
    }

    private void readAnnotation() {
      for (Object advice : code.advice()) {
        if (advice instanceof TransactionInterceptor interceptor
            && interceptor.getTransactionAttributeSource() != null) {
          TransactionAttribute found =
              interceptor
                  .getTransactionAttributeSource()
                  .getTransactionAttribute(code.method(), code.type());
          if (found != null) {
            attribute = found;
            manager = managerOf(interceptor, found);
          }
        }
      }
    }

    private @Nullable ManagerListener managerOf(
        TransactionInterceptor interceptor, TransactionAttribute found) {
      try {
        TransactionManager chosen = MethodTransaction.managerOf(interceptor, found, code, beans);
        return chosen == null ? null : ManagerListener.of(chosen);
      } catch (NoSuchBeanDefinitionException unknown) {
        // Spring says so at each call, unless it knows of a name that cannot be read here.
        return null;
      }
    }

    private boolean isOnMethod(String annotation) {
      return Stream.<AnnotatedElement>of(code.method(), code.type())
          .anyMatch(
              element ->
                  MergedAnnotations.from(element, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY)
                      .isPresent(annotation));
    }

    /** Returns why the method's own transaction cannot carry a success, or null if it may. */
    private @Nullable String flawOfAnnotation() {
      if (attribute == null) {
        return "Its @Transactional is not applied by a proxy that Punctual can see, as in AspectJ mode or in a bean that injects itself; set exactly-once";
      }
      if (attribute.isReadOnly()) {
        return "Its transaction is read-only, and so cannot store its success; remove readOnly";
      }
      if (!Set.of(
              TransactionDefinition.PROPAGATION_REQUIRED,
              TransactionDefinition.PROPAGATION_REQUIRES_NEW,
              TransactionDefinition.PROPAGATION_NESTED)
          .contains(attribute.getPropagationBehavior())) {
        return "The propagation of its @Transactional begins no transaction; use the default one";
      }
      if (manager == null || manager.dataSource() == null) {
        return "Its transaction manager is not bound to one DataSource, as with JTA, so Punctual cannot write in its transactions; use a JDBC or JPA manager";
      }
      return locationOf(manager) == Cluster.Location.ELSEWHERE
          ? "Its transaction cannot reach Punctual's tables, as on another database; keep them in the job's database"
          : null;
    }

    private MethodTransaction demandedTransaction() {
      String flaw =
          code.obstacle() != null || attribute == null ? code.obstacle() : flawOfAnnotation();
      if (flaw != null) {
        throw refusal(flaw);
      }
      return attribute != null
          ? MethodTransaction.OF_THE_METHOD
          : MethodTransaction.begunBy(chooseManager(), code);
    }

    private PlatformTransactionManager chooseManager() {
      Map<String, PlatformTransactionManager> all =
          new TreeMap<>(
              BeanFactoryUtils.beansOfTypeIncludingAncestors(
                  beans, PlatformTransactionManager.class));
      String named = settings.transactionManager();
      if (named != null
          && !(beans.containsBean(named)
              && beans.isTypeMatch(named, PlatformTransactionManager.class))) {
        throw refusal(
            "Its transaction-manager is \""
                + JobNames.quote(named)
                + "\", but the managers are "
                + all.keySet()
                + "; name one of them");
      }
      Map<String, PlatformTransactionManager> candidates =
          named == null
              ? all
              : Map.of(named, beans.getBean(named, PlatformTransactionManager.class));
      for (Cluster.Location location : List.of(Cluster.Location.STORE, Cluster.Location.UNKNOWN)) {
        List<String> there =
            candidates.keySet().stream()
                .filter(
                    bean ->
                        locationOf(ManagerListener.of(requireNonNull(candidates.get(bean))))
                            == location)
                .toList();
        if (there.size() > 1) {
          throw refusal(
              "The transaction managers "
                  + there
                  + " could all be its own; pick one with punctual.jobs."
                  + name
                  + ".transaction-manager, or with transactionManager in @PunctualJob");
        }
        if (there.size() == 1) {
          return requireNonNull(candidates.get(there.get(0)));
        }
      }
      throw refusal(
          (candidates.isEmpty()
                  ? "There is no transaction manager"
                  : "None of the transaction managers " + candidates.keySet() + " is")
              + " on the database of the durable jobs, which a JTA manager never counts as; declare a JdbcTransactionManager or a JpaTransactionManager on it; or, if the job works in another database, mark that one's DataSource with @PunctualDataSource");
    }

    /** A job that is disabled may have no database to ask. */
    private Cluster.Location locationOf(@Nullable ManagerListener listener) {
      Object dataSource = listener == null ? null : listener.dataSource();
      if (listener == null || dataSource == null) {
        return Cluster.Location.ELSEWHERE;
      }
      return settings.disabled()
          ? Cluster.Location.STORE
          : locations.computeIfAbsent(listener, any -> locator.apply(dataSource));
    }

    private SetUpException refusal(String cause) {
      String method =
          code.equals(JobCode.TASK)
              ? ""
              : " (" + ClassUtils.getQualifiedMethodName(code.method(), code.type()) + ")";
      return new SetUpException(
          "Job " + name + method + " cannot be exactly-once. " + cause + Coverage.OR_DURABLE);
    }
  }
}
