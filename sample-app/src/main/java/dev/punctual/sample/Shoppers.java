package dev.punctual.sample;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Makes the traffic: shoppers arrive in waves, and most of them pay within a few seconds. */
@Component
class Shoppers {
  private final Reservations reservations;

  // A job never overlaps itself, so these need no lock.
  private final List<Long> undecided = new ArrayList<>();
  private long visits;

  Shoppers(Reservations reservations) {
    this.reservations = reservations;
  }

  @Scheduled(fixedRate = 100)
  void browse() {
    Random random = ThreadLocalRandom.current();
    for (Iterator<Long> ids = undecided.iterator(); ids.hasNext(); ) {
      long id = ids.next();
      if (random.nextInt(20) == 0) {
        ids.remove();
        payOrLeave(id, random);
      }
    }
    long arrivals = Math.round(12 + 8 * Math.sin(visits++ / 40.0));
    for (long i = 0; i < arrivals; i++) {
      undecided.add(reservations.reserve());
    }
  }

  private void payOrLeave(long id, Random random) {
    if (random.nextInt(10) > 0) {
      reservations.pay(id);
    }
  }
}
