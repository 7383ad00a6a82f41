package io.sheaf.trino;

import io.trino.spi.connector.ConnectorTransactionHandle;
import java.util.Set;

/**
 * Trino's transactions isolate nothing here. One only notes the paths of the tables that it inserts
 * into, and of those that it has staged, which a rollback drops.
 */
public record Transaction(Set<String> written, Set<String> staged)
    implements ConnectorTransactionHandle {}
