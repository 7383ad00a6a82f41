package io.sheaf.trino;

import io.trino.spi.connector.ConnectorTransactionHandle;
import java.util.Set;

/** Trino's transactions isolate nothing here. One only notes the paths of the tables it writes. */
public record Transaction(Set<String> written) implements ConnectorTransactionHandle {}
