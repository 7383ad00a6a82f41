package io.sheaf.trino;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Trino compares JSON values by their bytes, so each must be spelt as Trino's parser spells it.
 * That parser would round a long decimal, which this keeps whole.
 */
final class JsonText {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private JsonText() {}

  static byte[] canonical(byte[] bytes, int offset, int length) throws IOException {
    try (JsonParser parser = MAPPER.createParser(bytes, offset, length)) {
      parser.nextToken();
      return MAPPER.writeValueAsBytes(valueOf(parser));
    }
  }

  private static Object valueOf(JsonParser parser) throws IOException {
    return switch (parser.currentToken()) {
      case START_OBJECT -> membersOf(parser);
      case START_ARRAY -> elementsOf(parser);
      case VALUE_NUMBER_FLOAT -> fractionOf(parser.getText());
      case VALUE_NUMBER_INT -> parser.getNumberValue();
      case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
      case VALUE_STRING -> parser.getText();
      default -> null;
    };
  }

  private static Map<String, Object> membersOf(JsonParser parser) throws IOException {
    Map<String, Object> members = new TreeMap<>();
    for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
      parser.nextToken();
      members.put(name, valueOf(parser));
    }
    return members;
  }

  private static List<Object> elementsOf(JsonParser parser) throws IOException {
    List<Object> elements = new ArrayList<>();
    while (!parser.nextToken().isStructEnd()) elements.add(valueOf(parser));
    return elements;
  }

  private static Number fractionOf(String text) {
    BigDecimal exact = new BigDecimal(text);
    double nearest = Double.parseDouble(text);
    if (BigDecimal.valueOf(nearest).compareTo(exact) == 0) return nearest;
    return exact;
  }
}
