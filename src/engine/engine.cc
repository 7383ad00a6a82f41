#include "engine/engine.h"

#include <future>

namespace sheaf::engine {

KeyRange KeyRange::Prefixed(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xFF') + 1));
  end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return {std::string(prefix), std::move(end)};
}

Status Reader::ForEach(KeyRange range,
                       absl::FunctionRef<Result<bool>(std::string_view, std::string_view)> visit) {
  const std::unique_ptr<Cursor> cursor = Scan(std::move(range), Direction::kForward);
  for (; cursor->valid(); cursor->Next()) {
    SHEAF_ASSIGN(const bool wants_more, visit(cursor->key(), cursor->value()));
    if (!wants_more) break;
  }
  return cursor->status();
}

Status Transaction::KeepImage(std::string_view key, std::string_view image) {
  std::string value;
  SHEAF_ASSIGN(const bool is_kept, Get(image, value));
  if (is_kept) return {};
  SHEAF_ASSIGN(const bool exists, Get(key, value));
  Append(image, exists ? kImageOfRow + value : std::string());
  return {};
}

void Engine::AwaitDurable(Ticket ticket) {
  if (IsDurable(ticket)) return;
  const auto durable = std::make_shared<std::promise<void>>();
  const std::future<void> done = durable->get_future();
  WhenDurable(ticket, [durable] { durable->set_value(); });
  done.wait();
}

}  // namespace sheaf::engine
