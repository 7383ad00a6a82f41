#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/rocks/rocks_engine.h"

namespace sheaf::cli {

using EngineOpener =
    std::function<Result<std::unique_ptr<engine::Engine>>(engine::rocks::RocksOptions)>;

// The flags --data and --engine.
struct LocationOptions {
  std::optional<std::string> data;
  std::optional<std::string> engine;
};

// Where a store lies: in a folder, or on MongoDB.
class StoreLocation {
 public:
  // A flag wins over SHEAF_ENGINE, and that over `default_folder`. Touches nothing.
  static Result<StoreLocation> Of(const LocationOptions& options,
                                  const std::optional<std::string>& default_folder);

  // Whether opening it would make a folder into a store.
  bool is_new() const {
    std::error_code error;
    return !uri_ && !std::filesystem::exists(folder_ + "/FORMAT", error) && !error;
  }

  // Free of passwords.
  const std::string& description() const { return description_; }

  // Only a folder heeds `precondition`.
  Result<std::unique_ptr<engine::Engine>> Open(
      std::size_t memory_bytes, const engine::rocks::Precondition& precondition = {},
      const EngineOpener& open_folder = engine::rocks::OpenRocksEngine) const;
  Status Inspect(const engine::Inspector& inspector) const;

 private:
  std::string folder_;
  std::optional<std::string> uri_;
  std::string description_;
};

}  // namespace sheaf::cli
