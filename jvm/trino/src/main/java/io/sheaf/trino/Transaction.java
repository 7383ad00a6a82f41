package io.sheaf.trino;

import io.sheaf.client.Schema;
import io.trino.spi.connector.ConnectorTransactionHandle;
import java.util.Map;
import java.util.Set;

/**
 * Trino's transactions isolate nothing here. One only notes the paths of the tables that it writes.
 *
 * @param written those that it inserts into
 * @param replaced those that it replaces, each with its new schema
 * @param staged those that it has staged, which a rollback drops
 */
public record Transaction(Set<String> written, Map<String, Schema> replaced, Set<String> staged)
    implements ConnectorTransactionHandle {}
