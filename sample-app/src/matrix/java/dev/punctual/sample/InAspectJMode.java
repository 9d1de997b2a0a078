package dev.punctual.sample;

import dev.punctual.spring.guarantees.Shapes;
import dev.punctual.spring.guarantees.Till;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.transaction.annotation.Transactional;

/** A job that is woven in a class loader of its own, and so uses only what is public. */
public class InAspectJMode {
  @Autowired public Till till;

  @Transactional
  @Shapes.Pay
  public void pay() {
    till.charge();
  }
}
