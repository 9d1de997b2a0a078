package dev.punctual.spring.internal.support;

import java.net.InetAddress;
import java.net.UnknownHostException;

/** The name of this process. No local run asks for it: finding the host's name can take seconds. */
public final class ThisNode {
  public static final String NAME = host() + ":" + ProcessHandle.current().pid();

  private ThisNode() {}

  private static String host() {
    try {
      return InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException unresolvable) {
      return "localhost";
    }
  }
}
