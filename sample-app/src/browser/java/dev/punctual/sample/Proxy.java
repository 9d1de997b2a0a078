package dev.punctual.sample;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;

/**
 * Passes requests on to ports of this machine in turn, under a prefix, or answers with an error
 * page.
 */
final class Proxy implements AutoCloseable {
  private static final String PREFIX = "/ops";
  private static final Pattern PASSED_ON =
      Pattern.compile(
          "(?i)accept|content-type|authorization|origin|(set-)?cookie|x-(csrf|xsrf|requested)-.*|punctual-.*");

  private final HttpClient http = HttpClient.newHttpClient();
  private final HttpServer server =
      HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
  private final AtomicInteger requests = new AtomicInteger();

  /** The status of the error page, or 0 for none. */
  volatile int failsWith;

  Proxy(String... targets) throws IOException {
    server.createContext(
        PREFIX, exchange -> answer(exchange, targets[requests.getAndIncrement() % targets.length]));
    server.start();
  }

  String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort() + PREFIX;
  }

  private void answer(HttpExchange exchange, String target) throws IOException {
    if (failsWith != 0) {
      exchange.getResponseHeaders().set("Content-Type", "text/html");
      send(exchange, failsWith, "<h1>Bad Gateway</h1>".getBytes(UTF_8));
      return;
    }
    HttpRequest.Builder request =
        HttpRequest.newBuilder(
                URI.create(target + exchange.getRequestURI().toString().substring(PREFIX.length())))
            .method(
                exchange.getRequestMethod(),
                HttpRequest.BodyPublishers.ofByteArray(exchange.getRequestBody().readAllBytes()));
    passOn(exchange.getRequestHeaders(), request::header);
    HttpResponse<byte[]> response =
        http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray()).join();
    passOn(response.headers().map(), exchange.getResponseHeaders()::add);
    send(exchange, response.statusCode(), response.body());
  }

  private static void passOn(
      Map<String, List<String>> headers, BiConsumer<String, String> receiver) {
    headers.forEach(
        (name, values) ->
            values.stream()
                .filter(any -> PASSED_ON.matcher(name).matches())
                .forEach(value -> receiver.accept(name, value)));
  }

  private static void send(HttpExchange exchange, int status, byte[] body) throws IOException {
    exchange.sendResponseHeaders(status, body.length == 0 ? -1 : body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
