package dev.punctual.sample;

import dev.punctual.spring.Jobs;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Behind the page's button that makes a job hang. */
@RestController
class HangController {
  private final PriceFeed priceFeed;
  private final Jobs jobs;

  HangController(PriceFeed priceFeed, Jobs jobs) {
    this.priceFeed = priceFeed;
    this.jobs = jobs;
  }

  @PostMapping("/hang")
  void hang() {
    priceFeed.hangNextRefresh();
    jobs.runNow("PriceFeed.refresh");
  }
}
