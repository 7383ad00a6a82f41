sheaf_layer(store
  SOURCES
    access_keys.cc backup.cc backup_format.cc
    check/audit.cc check/catalog_audit.cc check/item_audit.cc check/space_audit.cc
    bodies.cc catalog.cc collector.cc directories.cc directory_change.cc edit.cc files.cc garbage.cc
    idempotency.cc items.cc keys.cc listing.cc maintenance.cc pins.cc read_token.cc reclaimer.cc
    records.cc regions.cc renaming.cc
    measurement.cc row_walk.cc scan.cc scan_plan.cc status.cc store.cc table_scan.cc transaction.cc
  PUBLIC sheaf_engine sheaf_expr sheaf_model)
