package io.sheaf.trino;

import io.sheaf.client.Endpoint;
import io.sheaf.client.Table;
import io.trino.spi.NodeManager;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorCapabilities;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorPageSinkProvider;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplitManager;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.procedure.Procedure;
import io.trino.spi.session.PropertyMetadata;
import io.trino.spi.transaction.IsolationLevel;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One catalog. Trino sends the handles to its workers as JSON, so they are public records. None
 * holds the endpoint: each node reads it from its own catalog file.
 */
record V3ioConnector(Endpoint endpoint, NodeManager nodes, Types types) implements Connector {
  static final String USE_INDEXES = "use_indexes";
  static final String PUSH_AGGREGATES = "push_aggregates";

  @Override
  public ConnectorTransactionHandle beginTransaction(
      IsolationLevel isolation, boolean readOnly, boolean autoCommit) {
    IsolationLevel.checkConnectorSupports(IsolationLevel.READ_UNCOMMITTED, isolation);
    return new Transaction(
        ConcurrentHashMap.newKeySet(), new ConcurrentHashMap<>(), ConcurrentHashMap.newKeySet());
  }

  @Override
  public void rollback(ConnectorTransactionHandle transaction) {
    for (String path : ((Transaction) transaction).staged()) new Table(endpoint, path).dropStaged();
  }

  @Override
  public ConnectorMetadata getMetadata(
      ConnectorSession session, ConnectorTransactionHandle transaction) {
    return new V3ioMetadata(endpoint, types, (Transaction) transaction);
  }

  @Override
  public ConnectorSplitManager getSplitManager() {
    return new SplitSource.Manager(endpoint, nodes);
  }

  @Override
  public ConnectorPageSourceProvider getPageSourceProvider() {
    return new PageSource.Provider(endpoint, types);
  }

  @Override
  public ConnectorPageSinkProvider getPageSinkProvider() {
    return new PageSink.Provider(endpoint, types);
  }

  @Override
  public List<PropertyMetadata<?>> getTableProperties() {
    return TableProperties.ALL;
  }

  @Override
  public List<PropertyMetadata<?>> getSessionProperties() {
    return List.of(
        PropertyMetadata.booleanProperty(
            USE_INDEXES, "Whether a scan may read a secondary index", true, false),
        PropertyMetadata.booleanProperty(
            PUSH_AGGREGATES, "Whether the server may compute aggregates", true, false));
  }

  @Override
  public Set<Procedure> getProcedures() {
    return Set.of(new InferProcedure(endpoint).procedure());
  }

  @Override
  public Set<ConnectorCapabilities> getCapabilities() {
    return Set.of(ConnectorCapabilities.NOT_NULL_COLUMN_CONSTRAINT);
  }
}
