package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.INVALID_PROCEDURE_ARGUMENT;
import static io.trino.spi.StandardErrorCode.TABLE_NOT_FOUND;
import static io.trino.spi.type.VarcharType.VARCHAR;

import io.sheaf.client.Endpoint;
import io.trino.spi.TrinoException;
import io.trino.spi.procedure.Procedure;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;
import java.util.Optional;

/** `CALL v3io.schema.infer(container, table)` writes a table's schema from its items. */
record InferProcedure(Endpoint endpoint) {
  Procedure procedure() {
    List<Procedure.Argument> arguments =
        List.of(
            new Procedure.Argument("SCHEMA_NAME", VARCHAR),
            new Procedure.Argument("TABLE_NAME", VARCHAR));
    try {
      MethodType type = MethodType.methodType(void.class, String.class, String.class);
      MethodHandle infer = MethodHandles.lookup().bind(this, "infer", type);
      return new Procedure("schema", "infer", arguments, infer);
    } catch (ReflectiveOperationException e) {
      throw new AssertionError(e);
    }
  }

  void infer(String container, String name) {
    if (container == null || name == null) {
      throw new TrinoException(
          INVALID_PROCEDURE_ARGUMENT,
          "infer needs a container and a table, as in infer('bigdata', '/a/trips')");
    }
    Optional<Namespace.Found> found = new Namespace(endpoint).find(container, name);
    if (found.isEmpty()) {
      throw new TrinoException(
          TABLE_NOT_FOUND,
          "There is no directory '%s' in the container '%s'; check both names"
              .formatted(name, container));
    }
    Errors.translated(() -> found.get().table().inferSchema(true));
  }
}
