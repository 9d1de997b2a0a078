package dev.punctual.spring.internal.observe.actuator;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.util.List;
import java.util.regex.Pattern;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.Resource;
import org.springframework.util.MimeType;
import org.springframework.util.StringUtils;

/** The files of the page. They are served under the endpoint, and so are secured with it. */
public final class Page {
  public static final String FOLDER = "dev/punctual/page/";

  private static final Pattern FILE = Pattern.compile("[a-z]+\\.(js|css)");
  private static final MimeType SCRIPT = MimeType.valueOf("text/javascript;charset=UTF-8");
  private static final MimeType STYLE = MimeType.valueOf("text/css;charset=UTF-8");

  private final String lastSegment;

  /**
   * Creates the page. Its links are relative, since a proxy may change what comes before its path.
   *
   * @param path the endpoint's path
   */
  public Page(String path) {
    List<String> segments = List.of(StringUtils.tokenizeToStringArray(path, "/"));
    this.lastSegment =
        URLEncoder.encode(segments.isEmpty() ? "." : segments.get(segments.size() - 1), UTF_8);
  }

  byte[] html() {
    return html(lastSegment);
  }

  byte[] htmlAfterSlash() {
    return html(".");
  }

  private static byte[] html(String endpoint) {
    return new String(read(resource("index.html")), UTF_8)
        .replace("{endpoint}", endpoint)
        .getBytes(UTF_8);
  }

  WebEndpointResponse<byte[]> file(String folder, String name) {
    if (!folder.equals("page") || !FILE.matcher(name).matches() || !resource(name).exists()) {
      return new WebEndpointResponse<>(WebEndpointResponse.STATUS_NOT_FOUND);
    }
    return new WebEndpointResponse<>(read(resource(name)), name.endsWith(".js") ? SCRIPT : STYLE);
  }

  private static Resource resource(String name) {
    return new ClassPathResource(FOLDER + name, Page.class.getClassLoader());
  }

  private static byte[] read(Resource file) {
    try {
      return file.getContentAsByteArray();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
