package dev.punctual.sample;

import com.arjuna.ats.internal.jta.transaction.arjunacore.TransactionSynchronizationRegistryImple;
import dev.punctual.spring.guarantees.Shop;
import io.agroal.api.AgroalDataSource;
import io.agroal.api.configuration.supplier.AgroalDataSourceConfigurationSupplier;
import io.agroal.api.security.NamePrincipal;
import io.agroal.narayana.NarayanaTransactionIntegration;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityListeners;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Id;
import jakarta.transaction.TransactionManager;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import net.ttddyy.dsproxy.support.ProxyDataSourceBuilder;
import org.aspectj.weaver.tools.GeneratedClassHandler;
import org.aspectj.weaver.tools.WeavingAdaptor;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.annotation.LastModifiedBy;
import org.springframework.data.domain.AuditorAware;
import org.springframework.data.jpa.domain.support.AuditingEntityListener;
import org.springframework.data.jpa.repository.config.EnableJpaAuditing;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;
import org.springframework.transaction.aspectj.AnnotationTransactionAspect;
import org.springframework.transaction.jta.JtaTransactionManager;
import org.springframework.util.ClassUtils;

/** Sets a shop up with the libraries that applications put between a job and its database. */
final class RealParts {
  private RealParts() {}

  @Entity(name = "charge")
  static class Charge {
    @Id String id = UUID.randomUUID().toString();
    String tenant;

    Charge() {}

    Charge(String tenant) {
      this.tenant = tenant;
    }
  }

  @Entity(name = "account")
  @EntityListeners(AuditingEntityListener.class)
  static class Account {
    @Id int id;
    int balance;
    @LastModifiedBy String changer;
  }

  @EnableJpaAuditing
  static class Auditing {}

  /** Gives a shop Hibernate, with Spring Data's auditing, and returns its entity manager. */
  static EntityManager hibernate(Shop shop, AuditorAware<String> auditor) {
    LocalContainerEntityManagerFactoryBean made = new LocalContainerEntityManagerFactoryBean();
    made.setDataSource(shop.source);
    made.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
    made.setManagedTypes(
        PersistenceManagedTypes.of(Charge.class.getName(), Account.class.getName()));
    made.setBeanFactory(shop.context.getBeanFactory());
    shop.with(Auditing.class).context.registerBean(AuditorAware.class, () -> auditor);
    shop.context.registerBean(
        "entityManagerFactory", LocalContainerEntityManagerFactoryBean.class, () -> made);
    EntityManager entities =
        (EntityManager)
            Proxy.newProxyInstance(
                RealParts.class.getClassLoader(),
                new Class<?>[] {EntityManager.class},
                (proxy, method, arguments) ->
                    AopUtils.invokeJoinpointUsingReflection(
                        SharedEntityManagerCreator.createSharedEntityManager(made.getObject()),
                        method,
                        arguments));
    shop.manager =
        () -> new JpaTransactionManager(shop.context.getBean(EntityManagerFactory.class));
    shop.insert = tenant -> entities.persist(new Charge(tenant));
    return entities;
  }

  static void hibernate(Shop shop) {
    hibernate(shop, () -> Optional.of("nobody"));
  }

  static void datasourceProxy(Shop shop) {
    shop.over(ProxyDataSourceBuilder.create(shop.source).countQuery().buildProxy());
  }

  /** Gives a shop Narayana as its manager, and a pool that joins its transactions. */
  static void jta(Shop shop, String url, Path folder) {
    System.setProperty("ObjectStoreEnvironmentBean.objectStoreDir", folder.toString());
    System.setProperty("CoordinatorEnvironmentBean.transactionStatusManagerEnable", "false");
    TransactionManager narayana = com.arjuna.ats.jta.TransactionManager.transactionManager();
    try {
      AgroalDataSource pool =
          AgroalDataSource.from(
              new AgroalDataSourceConfigurationSupplier()
                  .connectionPoolConfiguration(
                      settings ->
                          settings
                              .maxSize(6)
                              .transactionIntegration(
                                  new NarayanaTransactionIntegration(
                                      narayana, new TransactionSynchronizationRegistryImple()))
                              .connectionFactoryConfiguration(
                                  factory ->
                                      factory.jdbcUrl(url).principal(new NamePrincipal("shop")))));
      shop.context.registerBean(DisposableBean.class, () -> pool::close);
      shop.over(shop.wire.to(pool)).manager = () -> new JtaTransactionManager(narayana);
    } catch (SQLException failure) {
      throw new IllegalStateException(failure);
    }
  }

  /** Returns a class with Spring's transaction aspect woven into it, as AspectJ mode needs. */
  static Class<?> woven(Class<?> plain) {
    final class Woven extends ClassLoader implements GeneratedClassHandler {
      Woven() {
        super(plain.getClassLoader());
      }

      @Override
      public void acceptClass(String name, byte[] original, byte[] changed) {
        define(name, changed);
      }

      Class<?> define(String name, byte[] code) {
        return defineClass(name, code, 0, code.length);
      }
    }
    Woven loader = new Woven();
    URL[] aspects = {
      AnnotationTransactionAspect.class.getProtectionDomain().getCodeSource().getLocation()
    };
    try {
      List<URL> classPath = new ArrayList<>();
      classPath.add(Path.of(System.getProperty("java.home"), "lib", "jrt-fs.jar").toUri().toURL());
      for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
        classPath.add(Path.of(entry).toUri().toURL());
      }
      byte[] code =
          new ClassPathResource(ClassUtils.getClassFileName(plain), plain).getContentAsByteArray();
      return loader.define(
          plain.getName(),
          new WeavingAdaptor(loader, classPath.toArray(URL[]::new), aspects)
              .weaveClass(plain.getName(), code, true));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
