#pragma once

#include <memory>
#include <vector>

#include "model/path.h"
#include "serve/dispatcher.h"

namespace sheaf::dynamodb {

class ItemCounts;
struct Operation;

// The DynamoDB API: what all its requests share. It must outlive them.
class Service {
 public:
  // `container` holds the tables of every key that opens more than one container.
  Service(const serve::Context& context, Path container);
  ~Service();

  // Whether the request is for this API, and not for another on the same port.
  static bool Takes(const http::Request& request);
  std::unique_ptr<serve::RequestRunner> MakeRunner(http::RequestState& state);

  const serve::Context& context() const { return context_; }
  const Path& container() const { return container_; }
  ItemCounts& counts() const { return *counts_; }
  serve::RequestStats& StatsOf(const Operation& operation) const;

 private:
  const serve::Context context_;
  const Path container_;
  const std::unique_ptr<ItemCounts> counts_;
  std::vector<serve::RequestStats*> stats_;  // One for each of AllOperations.
};

}  // namespace sheaf::dynamodb
