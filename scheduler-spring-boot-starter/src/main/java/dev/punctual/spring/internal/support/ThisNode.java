package dev.punctual.spring.internal.support;

import java.net.InetAddress;
import java.net.UnknownHostException;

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
