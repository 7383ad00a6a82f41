#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf {

// A checked path, "container/a/b": single slashes, none at either end, and valid names.
// Refers to the Path it came from.
class PathView {
 public:
  PathView() = default;

  std::string_view text() const { return text_; }
  bool empty() const { return text_.empty(); }

  std::string_view container() const { return text_.substr(0, text_.find('/')); }
  PathView root() const { return PathView(container()); }
  bool is_container() const { return text_.find('/') == std::string_view::npos; }
  // What follows the container: "a/b", or nothing.
  std::string_view inside() const {
    return is_container() ? std::string_view() : text_.substr(text_.find('/') + 1);
  }

  // These two require a path below a container.
  PathView parent() const { return PathView(text_.substr(0, text_.rfind('/'))); }
  std::string_view name() const { return text_.substr(text_.rfind('/') + 1); }

  // The path of the next name on the way from `ancestor`, which lies above this one, to here.
  PathView StepBelow(PathView ancestor) const {
    return PathView(text_.substr(0, text_.find('/', ancestor.text_.size() + 1)));
  }

  // Whether this is `directory`, or lies below it.
  bool IsWithin(PathView directory) const {
    const std::size_t size = directory.text_.size();
    return text_.starts_with(directory.text_) && (text_.size() == size || text_[size] == '/');
  }

  // Whether `name` is valid, and the path would stay within its limit with that name added.
  Status CheckChild(std::string_view name) const;

  auto operator<=>(const PathView&) const = default;

 private:
  friend class Path;
  explicit PathView(std::string_view text) : text_(text) {}

  std::string_view text_;
};

// Builds and owns a checked path.
class Path {
 public:
  Path() = default;
  explicit Path(PathView view) : text_(view.text()) {}
  static Result<Path> Parse(std::string_view text);

  // Adds the components of `relative`, ignoring repeated, leading and trailing slashes.
  Status Append(std::string_view relative);
  // Adds one component, in which a slash is an error.
  Status AppendName(std::string_view name);
  void Clear() { text_.clear(); }

  PathView view() const { return PathView(text_); }
  operator PathView() const { return view(); }

 private:
  std::string text_;
};

}  // namespace sheaf
