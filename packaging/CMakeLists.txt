# `./dev install` puts the components `common` and `prefix` below a prefix. The Debian package holds
# `common` and `debian`.
include(GNUInstallDirs)

add_custom_command(
  OUTPUT sheaf.1.gz
  COMMAND sheaf --man-page > sheaf.1
  COMMAND gzip -9 --no-name --force sheaf.1
  DEPENDS sheaf)
add_custom_target(installed_files ALL DEPENDS sheaf.1.gz)

set(data ${CMAKE_INSTALL_DATADIR})
set(documents ${CMAKE_INSTALL_DOCDIR})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME common)
install(TARGETS sheaf)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sheaf.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/sheaf.bash DESTINATION ${data}/bash-completion/completions RENAME sheaf)
install(FILES completion/sheaf.fish DESTINATION ${data}/fish/vendor_completions.d)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md DESTINATION ${documents})
# RocksDB is linked into the command, so its notices go along.
install(FILES /usr/share/doc/librocksdb-dev/copyright DESTINATION ${documents} RENAME copyright.rocksdb)
install(DIRECTORY ../docs DESTINATION ${documents})
# Minimal systems leave out share/doc, so the sample lies elsewhere, and the manual links to it.
install(DIRECTORY ../examples DESTINATION ${data}/sheaf PATTERN __pycache__ EXCLUDE)
file(CREATE_LINK ../../sheaf/examples ${CMAKE_CURRENT_BINARY_DIR}/examples SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/examples DESTINATION ${documents})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME prefix)
install(FILES completion/_sheaf DESTINATION ${data}/zsh/site-functions)
install(FILES ../LICENSE DESTINATION ${documents})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME debian)
install(FILES completion/_sheaf DESTINATION ${data}/zsh/vendor-completions EXCLUDE_FROM_ALL)
install(FILES debian/copyright DESTINATION ${documents} EXCLUDE_FROM_ALL)
install(FILES systemd/sheaf.service systemd/sheaf-backup.service systemd/sheaf-backup.timer
  DESTINATION lib/systemd/system EXCLUDE_FROM_ALL)
install(FILES systemd/sheaf.conf DESTINATION lib/sysusers.d EXCLUDE_FROM_ALL)
install(FILES systemd/defaults DESTINATION /etc/default RENAME sheaf EXCLUDE_FROM_ALL)
install(FILES systemd/backup-defaults DESTINATION /etc/default RENAME sheaf-backup EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_COMPONENTS_ALL common debian)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The Sheaf project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "NoSQL table server with row groups and the V3IO API")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Sheaf stores ML features, counters and per-entity histories. Items that share
a sharding key stay together, and change in one ACID transaction. This package
holds the server, its command-line client, a systemd service and a timer for
daily backups.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd | systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, fuse3")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
