#include "cli/commands/store_location.h"

#include <cstdlib>

#include "base/text.h"
#include "engine/mongo/mongo_engine.h"
#include "store/store.h"

namespace sheaf::cli {

Result<StoreLocation> StoreLocation::Of(const LocationOptions& options,
                                        const std::optional<std::string>& default_folder) {
  if (options.data && options.engine) {
    return Invalid("--data and --engine name two stores; give one of them");
  }
  StoreLocation location;
  location.uri_ = options.engine;
  if (const char* const uri = std::getenv("SHEAF_ENGINE");
      uri != nullptr && *uri != '\0' && !options.data && !options.engine) {
    location.uri_ = uri;
  }
  if (location.uri_) {
    SHEAF_ASSIGN(location.description_, engine::mongo::DescribeMongoUri(*location.uri_));
    return location;
  }
  if (!options.data && !default_folder) return Invalid("name the store with --data or --engine");
  location.folder_ = options.data ? *options.data : *default_folder;
  if (location.folder_.empty()) return Invalid("--data is empty; name a folder");
  // It would become a folder's name, password and all.
  if (location.folder_.starts_with("mongodb") &&
      location.folder_.find("://") != std::string::npos) {
    return Invalid("--data takes a folder; give a MongoDB URI to --engine");
  }
  location.description_ = Quote(location.folder_);
  return location;
}

Result<std::unique_ptr<engine::Engine>> StoreLocation::Open(
    std::size_t memory_bytes, const engine::rocks::Precondition& precondition,
    const EngineOpener& open_folder) const {
  if (uri_) return engine::mongo::OpenMongoEngine({.uri = *uri_, .format = store::kFormat});
  return open_folder({.folder = folder_,
                      .format = store::kFormat,
                      .memory_bytes = memory_bytes,
                      .precondition = precondition});
}

Status StoreLocation::Inspect(const engine::Inspector& inspector) const {
  if (uri_) return engine::mongo::InspectMongo({.uri = *uri_, .format = store::kFormat}, inspector);
  return engine::rocks::InspectFolder({.folder = folder_, .format = store::kFormat}, inspector);
}

}  // namespace sheaf::cli
