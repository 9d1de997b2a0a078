package dev.punctual.spring.internal.support;

import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The name of this process. No local run asks for it: finding the host's name can take seconds. */
public final class ThisNode {
  private static volatile String name = find();

  private ThisNode() {}

  public static String name() {
    return name;
  }

  /** Finds the name again, which is another once the process has been restored from an image. */
  public static String renewName() {
    name = find();
    return name;
  }

  /** Returns an address at which other machines may reach this one, or null if it has none. */
  public static @Nullable String address() {
    try {
      InetAddress named = InetAddress.getLocalHost();
      return Stream.concat(
              Stream.of(named),
              NetworkInterface.networkInterfaces().flatMap(NetworkInterface::inetAddresses))
          .filter(address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress())
          .findFirst()
          .orElse(named)
          .getHostAddress();
    } catch (IOException unresolvable) {
      return null;
    }
  }

  private static String find() {
    return host() + ":" + ProcessHandle.current().pid();
  }

  private static String host() {
    try {
      return InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException unresolvable) {
      return "localhost";
    }
  }
}
