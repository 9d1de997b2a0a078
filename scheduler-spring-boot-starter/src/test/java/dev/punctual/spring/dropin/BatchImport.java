package dev.punctual.spring.dropin;

import java.util.concurrent.Callable;
import javax.sql.DataSource;
import org.springframework.batch.core.configuration.support.MapJobRegistry;
import org.springframework.batch.core.job.Job;
import org.springframework.batch.core.job.builder.JobBuilder;
import org.springframework.batch.core.job.parameters.JobParameters;
import org.springframework.batch.core.launch.support.TaskExecutorJobOperator;
import org.springframework.batch.core.repository.JobRepository;
import org.springframework.batch.core.repository.support.JdbcJobRepositoryFactoryBean;
import org.springframework.batch.core.step.builder.StepBuilder;
import org.springframework.batch.core.step.tasklet.Tasklet;
import org.springframework.batch.infrastructure.repeat.RepeatStatus;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;
import org.springframework.transaction.PlatformTransactionManager;

/** A Spring Batch job of one step, with its repository in a database. */
final class BatchImport {
  private final JobRepository repository;
  private final TaskExecutorJobOperator operator = new TaskExecutorJobOperator();
  private final Job job;

  BatchImport(DataSource database, PlatformTransactionManager transactions, Callable<?> work)
      throws Exception {
    new ResourceDatabasePopulator(
            new ClassPathResource("org/springframework/batch/core/schema-h2.sql"))
        .execute(database);
    JdbcJobRepositoryFactoryBean factory = new JdbcJobRepositoryFactoryBean();
    factory.setDataSource(database);
    factory.setTransactionManager(transactions);
    factory.afterPropertiesSet();
    repository = factory.getObject();
    operator.setJobRepository(repository);
    operator.setJobRegistry(new MapJobRegistry());
    operator.afterPropertiesSet();
    Tasklet tasklet =
        (contribution, chunk) -> {
          work.call();
          return RepeatStatus.FINISHED;
        };
    job =
        new JobBuilder("import", repository)
            .start(new StepBuilder("load", repository).tasklet(tasklet, transactions).build())
            .build();
  }

  /** Starts the job, or restarts it if it has not completed. */
  void launch() throws Exception {
    operator.start(job, new JobParameters());
  }

  String storedStatus() {
    return repository.getLastJobExecution("import", new JobParameters()).getStatus().name();
  }
}
