package io.sheaf.client;

import java.io.Serializable;
import java.net.URI;
import java.net.URISyntaxException;

/** A server and how to be trusted by it. The key and the CA file are empty if there is none. */
public record Endpoint(String url, String accessKey, String caFile) implements Serializable {
  /** Takes each null setting from V3IO_API, V3IO_ACCESS_KEY or SHEAF_CA_FILE. */
  public static Endpoint of(String api, String accessKey, String caFile) {
    String key = orVariable(accessKey, "V3IO_ACCESS_KEY");
    // The JDK's own refusal of such a header would print the key.
    if (key.chars().anyMatch(c -> c < ' ' || c > '~')) {
      throw new SheafException("The access key is not printable ASCII; check V3IO_ACCESS_KEY");
    }
    return new Endpoint(
        urlOf(orVariable(api, "V3IO_API")), key, orVariable(caFile, "SHEAF_CA_FILE"));
  }

  private static String orVariable(String setting, String variable) {
    return (setting != null ? setting : System.getenv().getOrDefault(variable, "")).strip();
  }

  private static String urlOf(String api) {
    String problem =
        "The Sheaf server's address is missing or malformed; "
            + "set V3IO_API to http://host:port or https://host:port";
    try {
      URI uri = new URI(api.contains("://") ? api : "http://" + api);
      if (uri.getHost() == null
          || uri.getUserInfo() != null
          || !uri.getScheme().matches("https?")) {
        throw new SheafException(problem);
      }
      return uri.getScheme() + "://" + uri.getRawAuthority();
    } catch (URISyntaxException e) {
      throw new SheafException(problem);
    }
  }

  /** Never shows the key. */
  @Override
  public String toString() {
    return url;
  }
}
