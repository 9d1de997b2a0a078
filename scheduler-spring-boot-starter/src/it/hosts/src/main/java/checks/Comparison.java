package checks;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.springframework.scheduling.config.TaskManagementConfigUtils;
import org.springframework.util.Assert;

/** The host must be the same without the starter, with it, and with it switched off. */
public final class Comparison {
  /** The two beans that Punctual takes the place of. */
  private static final List<String> REPLACED =
      List.of(
          "bean taskScheduler",
          "bean " + TaskManagementConfigUtils.SCHEDULED_ANNOTATION_PROCESSOR_BEAN_NAME);

  public static void main(String[] arguments) throws Exception {
    for (String jar : Launch.CLASS_PATH) {
      if (jar.contains("/org/springframework/boot/")) {
        Assert.state(jar.endsWith("-" + arguments[0] + ".jar"), "The starter brought in " + jar);
      }
    }
    Map<String, String> before = Launch.withoutStarter().facts();
    Launch.expect("Spring", before.get("job"), "The scheduler without the starter");
    compare(before, Launch.withStarter("-Dpunctual.enabled=false").facts(), "switched off");

    Map<String, String> after = Launch.withStarter().facts();
    Launch.expect("Punctual", after.put("job", "Spring"), "The scheduler");
    before.keySet().removeAll(REPLACED);
    after.keySet().removeAll(REPLACED);
    compare(before, after, "on");
    System.out.println("The host is unchanged in " + before.size() + " facts");
  }

  private static void compare(Map<String, String> before, Map<String, String> after, String how) {
    after.keySet().removeIf(name -> name.matches("bean (dev\\.)?punctual.*"));
    Set<String> differences = new TreeSet<>();
    for (String name : Stream.concat(before.keySet().stream(), after.keySet().stream()).toList()) {
      if (!Objects.equals(before.get(name), after.get(name))) {
        differences.add(name + ": " + before.get(name) + " -> " + after.get(name));
      }
    }
    Launch.expect(Set.of(), differences, "What the starter changes when it is " + how);
  }
}
