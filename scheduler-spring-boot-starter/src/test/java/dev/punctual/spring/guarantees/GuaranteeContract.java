package dev.punctual.spring.guarantees;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.internal.cluster.database.Database;
import dev.punctual.spring.internal.model.settings.SchemaMode;
import dev.punctual.spring.jobs.Guarantee;
import dev.punctual.spring.jobs.JobStatus;
import java.lang.reflect.Proxy;
import java.time.Instant;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.aop.support.AopUtils;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * The promise: whatever a job looks like and wherever it fails, the rows that it leaves match the
 * guarantee that it reports. The sample's matrix runs this on each database too, with more shapes.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class GuaranteeContract {
  private static final String TENANT_ASPECT = "an aspect for three tenants";
  protected static final String EXACTLY = "punctual.jobs.pay.exactly-once=true";

  /**
   * One way to write and set up a job.
   *
   * @param tenants those whom each run charges
   */
  public record Shape(
      String name, Guarantee guarantee, List<String> tenants, Consumer<Shop> setUp) {
    public static Shape once(String name, Consumer<Shop> setUp) {
      return new Shape(name, Guarantee.EXACTLY_ONCE, List.of("one"), setUp);
    }

    public static Shape atLeastOnce(String name, Consumer<Shop> setUp) {
      return new Shape(name, Guarantee.AT_LEAST_ONCE, List.of("one"), setUp);
    }

    @Override
    public String toString() {
      return name;
    }
  }

  /** Returns the database of Punctual's tables. */
  protected abstract DataSource database();

  /**
   * Returns that database by another URL, and set to a schema that has none of Punctual's tables.
   */
  protected abstract DataSource tenantSchema();

  /** Returns a database of the same kind, from which the first cannot be reached. */
  protected abstract DataSource otherDatabase();

  protected Stream<Shape> shapes() {
    Class<?> transactional = Shapes.WithTransaction.class;
    Class<?> thin = Shapes.Thin.class;
    Class<?> routed = Shapes.RoutingAspect.class;
    return Stream.of(
        Shape.once("a transactional method", shop -> shop.with(transactional)),
        Shape.once(
            "a transactional method, exactly-once", shop -> shop.with(transactional).with(EXACTLY)),
        Shape.atLeastOnce("a thin method", shop -> shop.with(thin)),
        Shape.once("a thin method, exactly-once", shop -> shop.with(thin).with(EXACTLY)),
        Shape.once(
            "plain SQL, exactly-once",
            shop -> shop.with(Shapes.WithoutTransaction.class).with(EXACTLY)),
        Shape.once(
            "an @Async method, exactly-once", shop -> shop.with(Shapes.Handed.class).with(EXACTLY)),
        Shape.atLeastOnce(
            "a family",
            shop -> shop.with(Shapes.Family.class).with("punctual.jobs.pay.durable=true")),
        Shape.once("a family, exactly-once", shop -> shop.with(Shapes.Family.class).with(EXACTLY)),
        Shape.atLeastOnce(
            "a bean that injects itself", shop -> shop.with(Shapes.InjectsItself.class)),
        Shape.once(
            "a bean that injects itself, exactly-once",
            shop -> shop.with(Shapes.InjectsItself.class).with(EXACTLY)),
        Shape.once(
            "an aspect that retries", shop -> shop.with(transactional, Shapes.RetryAspect.class)),
        Shape.once(
            "an aspect that retries, exactly-once",
            shop -> shop.with(thin, Shapes.RetryAspect.class).with(EXACTLY)),
        Shape.once(
            "an aspect that swallows",
            shop -> shop.with(transactional, Shapes.SwallowingAspect.class)),
        Shape.once(
            "an aspect that swallows, exactly-once",
            shop -> shop.with(thin, Shapes.SwallowingAspect.class).with(EXACTLY)),
        Shape.once(
            "a DataSource behind a JDK proxy",
            shop -> shop.with(transactional).over(behindJdkProxy(shop.source))),
        Shape.once(
            "a second pool for Punctual", shop -> shop.with(transactional).storingIn(database())),
        Shape.once(
            "a router that picks a schema",
            shop ->
                shop.with(transactional, routed)
                    .over(Shapes.router(shop.source, shop.wire.to(tenantSchema())))),
        Shape.once(
            "a router with no default that picks a schema, exactly-once",
            shop ->
                shop.with(thin, routed)
                    .with(EXACTLY)
                    .storingIn(database())
                    .over(Shapes.router(null, shop.wire.to(tenantSchema())))),
        Shape.atLeastOnce(
            "a router that picks another database",
            shop ->
                shop.with(transactional, routed)
                    .over(Shapes.router(shop.source, shop.wire.to(otherDatabase())))),
        Shape.atLeastOnce(
            "another database",
            shop ->
                shop.with(transactional).storingIn(database()).over(shop.wire.to(otherDatabase()))),
        Shape.once(
            "a static method, exactly-once", shop -> shop.with(Shapes.Static.class).with(EXACTLY)),
        Shape.once(
            "an aspect that retries one that fails after the commit, exactly-once",
            shop ->
                shop.with(thin, Shapes.RetryAspect.class, Shapes.FailsOnceAfterwards.class)
                    .with(EXACTLY)),
        Shape.atLeastOnce(
            "an aspect that swallows, on a thin method",
            shop -> shop.with(thin, Shapes.SwallowingAspect.class)),
        new Shape(
            "a decorator for three tenants",
            Guarantee.AT_LEAST_ONCE,
            Shapes.TENANTS,
            shop -> shop.with(transactional, Shapes.TenantDecorator.class)),
        new Shape(
            TENANT_ASPECT,
            Guarantee.AT_LEAST_ONCE,
            Shapes.TENANTS,
            shop -> shop.with(transactional, Shapes.TenantAspect.class)));
  }

  /** Such a proxy passes on {@code equals}, and so is not equal to itself. */
  private static DataSource behindJdkProxy(DataSource target) {
    return (DataSource)
        Proxy.newProxyInstance(
            GuaranteeContract.class.getClassLoader(),
            new Class<?>[] {DataSource.class},
            (proxy, method, arguments) ->
                AopUtils.invokeJoinpointUsingReflection(target, method, arguments));
  }

  Stream<Arguments> shapesAndFaults() {
    return shapes()
        .flatMap(shape -> Stream.of(Till.Fault.values()).map(fault -> Arguments.of(shape, fault)));
  }

  private List<JdbcTemplate> everywhere() {
    return Stream.of(database(), tenantSchema(), otherDatabase()).map(JdbcTemplate::new).toList();
  }

  @BeforeEach
  protected void empty() {
    for (JdbcTemplate sql : everywhere()) {
      sql.execute(
          "create table if not exists charge (id varchar(36) primary key, tenant varchar(10))");
      sql.execute("delete from charge");
    }
    new Database(this::database, SchemaMode.ALWAYS).tablesOf("");
    Stream.of("node", "job_state", "job_run", "checkpoint", "job_change")
        .forEach(table -> everywhere().get(0).execute("delete from punctual_" + table));
  }

  protected List<String> charges() {
    return everywhere().stream()
        .flatMap(sql -> sql.queryForList("select tenant from charge", String.class).stream())
        .sorted()
        .toList();
  }

  protected Shop shop(Shape shape, Instant start) {
    Shop shop = new Shop(database(), start);
    shape.setUp().accept(shop);
    return shop;
  }

  @ParameterizedTest
  @MethodSource("shapesAndFaults")
  void theRowsMatchTheGuaranteeThatTheJobReports(Shape shape, Till.Fault fault) {
    Instant start = Shop.FIRST_SLOT.minusSeconds(2);
    if (shape.name().equals(TENANT_ASPECT)
        || (shape.tenants().size() > 1 && fault == Till.Fault.THE_NODE_DIES_AFTER_THE_COMMIT)) {
      // The fault ends the loop at its first tenant, so only an earlier run can show that it is
      // one.
      try (Shop earlier = shop(shape, start.minusSeconds(3_600)).start()) {
        earlier.until(() -> earlier.job().lastSuccess() != null);
      }
      assertThat(charges()).isEqualTo(shape.tenants());
      everywhere().get(0).execute("delete from charge");
    }
    try (Shop first = shop(shape, start).start(fault)) {
      first.until(() -> first.wire.isCut() || hasSucceeded(first));
      if (first.wire.isCut()) {
        everywhere().get(0).update("update punctual_node set renewed_at = renewed_at - 3600000");
        try (Shop heir = shop(shape, start.plusSeconds(60)).start()) {
          expectRowsToMatch(heir.until(() -> hasSucceeded(heir)), shape);
        }
      } else {
        expectRowsToMatch(first, shape);
      }
    }
    if (shape.guarantee() == Guarantee.AT_LEAST_ONCE && fault == Till.Fault.AFTER_THE_COMMIT) {
      assertThat(charges()).as("what the job has warned of").filteredOn("one"::equals).hasSize(2);
    }
  }

  private static boolean hasSucceeded(Shop shop) {
    Instant last = shop.job().lastSuccess();
    return last != null && !last.isBefore(Shop.FIRST_SLOT);
  }

  private void expectRowsToMatch(Shop shop, Shape shape) {
    JobStatus job = shop.job();
    assertThat(job.guarantee()).as(job.guaranteeReason()).isEqualTo(shape.guarantee());
    assertThat(job.gaps()).isEmpty();
    if (job.guarantee() == Guarantee.EXACTLY_ONCE) {
      assertThat(charges()).isEqualTo(shape.tenants());
    } else {
      assertThat(charges()).hasSameElementsAs(shape.tenants());
    }
  }
}
