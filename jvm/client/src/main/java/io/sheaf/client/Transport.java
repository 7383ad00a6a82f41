package io.sheaf.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import javax.net.ssl.SSLHandshakeException;

/**
 * Sends requests, with retries. Safe to use from any thread, and cheap to make: connections are
 * pooled for the whole process. Every failure is a {@link SheafException}.
 */
public final class Transport {
  /** Whether a request may be sent again when its reply is lost. */
  public enum Repeat {
    SAFE,
    UNSAFE
  }

  /** The waits between them double, and add up to about five seconds. */
  private static final int ATTEMPTS = 8;

  private static final long FIRST_WAIT_MILLIS = 25;
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);

  /** Long, because inferring a schema or filtering a large table takes one request. */
  private static final Duration REPLY_TIMEOUT = Duration.ofMinutes(30);

  private static final Map<String, HttpClient> CLIENT_BY_CA_FILE = new ConcurrentHashMap<>();

  private final Endpoint endpoint;
  private final HttpClient http;

  public Transport(Endpoint endpoint) {
    this.endpoint = endpoint;
    http = CLIENT_BY_CA_FILE.computeIfAbsent(endpoint.caFile(), Transport::newClient);
  }

  private static HttpClient newClient(String caFile) {
    HttpClient.Builder builder =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(CONNECT_TIMEOUT);
    return (caFile.isEmpty() ? builder : builder.sslContext(CaFile.trusting(caFile))).build();
  }

  /** Calls a function on an unescaped path, such as "/bigdata/trips/". */
  public JsonNode call(String function, String path, JsonNode request, Repeat repeat) {
    return Json.parse(send(post(function, path, Json.bytes(request)), repeat).body());
  }

  /** Starts a call of a function, for `send`. */
  HttpRequest.Builder post(String function, String path, byte[] body) {
    return request(path).header("X-v3io-function", function).POST(BodyPublishers.ofByteArray(body));
  }

  /** Starts a request for an unescaped path. It is a GET until the caller says otherwise. */
  public HttpRequest.Builder request(String path) {
    String escaped = URLEncoder.encode(path, UTF_8).replace("+", "%20").replace("%2F", "/");
    HttpRequest.Builder builder =
        HttpRequest.newBuilder(URI.create(endpoint.url() + escaped)).timeout(REPLY_TIMEOUT);
    String key = endpoint.accessKey();
    return key.isEmpty() ? builder : builder.header("X-v3io-session-key", key);
  }

  /** Returns only a reply with a status of 2xx. */
  public HttpResponse<byte[]> send(HttpRequest.Builder builder, Repeat repeat) {
    HttpRequest request = builder.build();
    try {
      for (int attempt = 1; ; attempt++) {
        boolean last = attempt == ATTEMPTS;
        try {
          HttpResponse<byte[]> reply = http.send(request, BodyHandlers.ofByteArray());
          if (reply.statusCode() / 100 == 2) return reply;
          if (last || !mayRetry(reply, repeat)) throw refusal(reply);
        } catch (IOException e) {
          if (last || !mayRetry(e, repeat)) throw failure(request, e, repeat);
        }
        long wait = FIRST_WAIT_MILLIS << (attempt - 1);
        Thread.sleep(ThreadLocalRandom.current().nextLong(wait, 2 * wait));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SheafException(describe(request) + " was interrupted", e);
    }
  }

  private static boolean mayRetry(HttpResponse<byte[]> reply, Repeat repeat) {
    if (errorOf(reply).path("OutcomeUnknown").asBoolean()) return repeat == Repeat.SAFE;
    return reply.statusCode() == 503;
  }

  private static boolean mayRetry(IOException e, Repeat repeat) {
    if (e instanceof SSLHandshakeException || e instanceof HttpTimeoutException) return false;
    return repeat == Repeat.SAFE || e instanceof ConnectException;
  }

  private SheafException failure(HttpRequest request, IOException e, Repeat repeat) {
    String remedy = "check V3IO_API and that the server is running";
    if (e instanceof SSLHandshakeException) {
      remedy =
          "use a host name that its certificate has, and if that has a private issuer, "
              + "name the issuer's PEM file in SHEAF_CA_FILE";
    } else if (repeat == Repeat.UNSAFE && !(e instanceof ConnectException)) {
      remedy = "the write may have been applied, so read before you repeat it";
    }
    return new SheafException(
        "%s got no reply from %s (%s); %s".formatted(describe(request), endpoint, e, remedy), e);
  }

  private static SheafException refusal(HttpResponse<byte[]> reply) {
    JsonNode error = errorOf(reply);
    // V3IO's words for any limit are "File too large", which mislead where no file is involved.
    String summary =
        reply.statusCode() == 413
            ? "Request too large"
            : error.path("ErrorMessage").asText("HTTP status " + reply.statusCode());
    String message = describe(reply.request()) + " failed: " + summary;
    if (reply.statusCode() == 401) {
      message += ": the access key is missing or wrong; set V3IO_ACCESS_KEY";
    } else if (error.has("Detail")) {
      message += ": " + error.get("Detail").asText();
    } else if (reply.statusCode() == 404) {
      message += "; check the path";
    }
    return new SheafException(message, reply.statusCode(), error.path("ErrorCode").asLong());
  }

  /** Empty if the body is not one of the server's errors, as when a proxy answers. */
  private static JsonNode errorOf(HttpResponse<byte[]> reply) {
    try {
      return Json.MAPPER.readTree(reply.body());
    } catch (IOException e) {
      return Json.object();
    }
  }

  private static String describe(HttpRequest request) {
    return request.headers().firstValue("X-v3io-function").orElse(request.method())
        + " of v3io:/"
        + request.uri().getPath();
  }
}
