package dev.punctual.spring.internal.run.runner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import dev.punctual.spring.jobs.JobStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MeteredJobsTest {
  private final MeteredJobs family = new MeteredJobs(/* isDurable= */ false);
  private final AtomicInteger readings = new AtomicInteger();

  private final class Member implements MeteredJobs.Member {
    final JobStatus status = mock(JobStatus.class);
    Consumer<MeteredJobs.Member> listener;

    Member() {
      when(status.overdue()).thenReturn(Duration.ZERO);
    }

    @Override
    public String sharedName() {
      return "sync";
    }

    @Override
    public JobStatus status() {
      readings.incrementAndGet();
      return status;
    }

    @Override
    public Instant lastSuccess() {
      return null;
    }

    @Override
    public boolean isStored() {
      return false;
    }

    @Override
    public boolean isOneOffMember() {
      return false;
    }

    @Override
    public void whenChanged(Consumer<MeteredJobs.Member> told) {
      listener = told;
    }
  }

  @Test
  void aReadingLooksOnlyAtTheMembersThatHaveChangedOrAreInTrouble() {
    List<Member> members = Stream.generate(Member::new).limit(50).toList();
    members.forEach(family::add);
    family.read();
    for (Member failing : members.subList(0, 2)) {
      when(failing.status.failuresInARow()).thenReturn(3L + members.indexOf(failing));
      failing.listener.accept(failing);
    }
    readings.set(0);

    assertThat(family.read().mostFailuresInARow).isEqualTo(4);
    assertThat(family.read().mostFailuresInARow).isEqualTo(4);
    assertThat(readings).hasValueLessThanOrEqualTo(6);
  }
}
