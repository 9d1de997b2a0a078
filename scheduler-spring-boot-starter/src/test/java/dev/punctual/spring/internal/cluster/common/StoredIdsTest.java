package dev.punctual.spring.internal.cluster.common;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.internal.model.settings.JobName;
import org.junit.jupiter.api.Test;

/** The expected values were made by release 0.3.0, whose rows and locks have these names. */
class StoredIdsTest {
  private final StoredIds shop = new StoredIds("shop");

  @Test
  void theIdsOfJobsMembersAndGroupsAreThoseThatEarlierReleasesStored() {
    assertThat(shop.ofJob(new JobName("billing", "CronJob.run", null)))
        .isEqualTo("shop:CronJob.run:992c6692c657");
    assertThat(shop.ofJob(new JobName("sync:acme", "sync:acme", "sync")))
        .isEqualTo("shop:sync:67cc2594.65bf722ebb93");
    assertThat(shop.ofGroup("Main-Ledger")).isEqualTo("shop:group_mainledger:1fdd33f43be9");
  }

  @Test
  void aLongNameKeepsItsEndAndLosesItsUnusualLetters() {
    String name = "Überweisungen".repeat(5) + ".run";
    assertThat(new StoredIds("").ofJob(new JobName(name, name, null)))
        .isEqualTo("berweisungen_berweisungen_berweisungen.run:426b832e263d");
  }
}
