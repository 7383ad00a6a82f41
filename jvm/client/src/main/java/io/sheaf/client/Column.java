package io.sheaf.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Serializable;

/** An attribute, by its case-sensitive name, and the type that its values should have. */
public record Column(String name, ColumnType type) implements Serializable {
  ObjectNode toJson() {
    return Json.object().put("name", name).put("type", type.toString());
  }

  @Override
  public String toString() {
    return name + " " + type;
  }
}
