package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;

import io.sheaf.client.Endpoint;
import io.trino.spi.Plugin;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorFactory;
import io.trino.spi.type.StandardTypes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Gives Trino `connector.name=v3io`. */
public final class V3ioPlugin implements Plugin {
  @Override
  public Iterable<ConnectorFactory> getConnectorFactories() {
    return List.of(new Factory());
  }

  private static final class Factory implements ConnectorFactory {
    private static final String API = "v3io.api";
    private static final String ACCESS_KEY = "v3io.access-key";
    private static final String CA_FILE = "v3io.ca-file";
    private static final List<String> PROPERTIES = List.of(API, ACCESS_KEY, CA_FILE);
    private static final Pattern SECRET = Pattern.compile("\\$\\{ENV:([^}]+)}");

    @Override
    public String getName() {
      return "v3io";
    }

    @Override
    public Connector create(String catalog, Map<String, String> config, ConnectorContext context) {
      Map<String, String> settings = new HashMap<>();
      for (String name : config.keySet()) {
        if (!PROPERTIES.contains(name)) {
          throw new TrinoException(
              CONFIGURATION_INVALID,
              "The catalog %s has the unknown property %s; use only %s"
                  .formatted(catalog, name, PROPERTIES));
        }
        settings.put(name, withSecrets(catalog, config.get(name)));
      }
      Endpoint endpoint =
          Errors.translated(
              () ->
                  Endpoint.of(settings.get(API), settings.get(ACCESS_KEY), settings.get(CA_FILE)));
      Types types = new Types(context.getTypeManager().fromSqlType(StandardTypes.JSON));
      return new V3ioConnector(endpoint, context.getNodeManager(), types);
    }

    /** Trino leaves it to each connector to fill in `${ENV:NAME}`. */
    private static String withSecrets(String catalog, String value) {
      return SECRET
          .matcher(value)
          .replaceAll(secret -> Matcher.quoteReplacement(variable(catalog, secret.group(1))));
    }

    private static String variable(String catalog, String name) {
      String value = System.getenv(name);
      if (value == null) {
        throw new TrinoException(
            CONFIGURATION_INVALID,
            "The catalog %s uses the variable %s; set it in Trino's environment"
                .formatted(catalog, name));
      }
      return value;
    }
  }
}
