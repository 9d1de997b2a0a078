package dev.punctual.spring.internal.spring.discovery;

import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.mockito.MockingDetails;
import org.mockito.Mockito;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.util.ClassUtils;

/** Recognizes the beans that a test has replaced by Mockito's mocks. A spy is none. */
final class Mocks {
  private static final boolean MOCKITO =
      ClassUtils.isPresent("org.mockito.Mockito", Mocks.class.getClassLoader());

  private Mocks() {}

  static boolean isMock(@Nullable Object bean) {
    return MOCKITO && bean != null && WithMockito.isMock(bean);
  }

  /** Tells whether a scheduler is a mock, which runs nothing and so runs nothing unlocked. */
  static boolean replaceScheduler(ConfigurableListableBeanFactory beans) {
    return MOCKITO
        && Stream.of(beans.getBeanNamesForType(TaskScheduler.class, false, false))
            .map(beans::getSingleton)
            .anyMatch(Mocks::isMock);
  }

  /** Apart from the rest, so that it is loaded only where there is Mockito. */
  private static final class WithMockito {
    static boolean isMock(Object bean) {
      MockingDetails details = Mockito.mockingDetails(bean);
      return details.isMock() && !details.isSpy();
    }
  }
}
