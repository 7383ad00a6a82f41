#include "expr/core/program.h"

#include "base/limits.h"
#include "base/text.h"

namespace sheaf::expr {

void Recycle(std::unique_ptr<Program>& program) {
  if (!program) return;
  Tree& tree = program->own_tree;
  // The other vectors grow no faster than these.
  const std::size_t held = tree.nodes.capacity() * sizeof(Node) +
                           tree.members.capacity() * sizeof(Value) + tree.blob_capacity;
  if (held > 2 * limits::kMiB) {
    program.reset();
    return;
  }
  tree.nodes.clear();
  tree.constants.clear();
  tree.symbols.clear();
  tree.sets.clear();
  tree.members.clear();
  tree.exact_members.clear();
  tree.patterns.clear();
  program->tree = &tree;
  program->terms.clear();
  program->statements.clear();
  program->targets.clear();
}

Failure FailAt(std::string_view text, std::size_t position, std::string_view what) {
  if (position >= text.size())
    return Invalid("at byte {}, the end of the text: {}", position, what);
  std::size_t end = std::min(position + 32, text.size());
  while (end < text.size() && end < position + 35 && (text[end] & 0xC0) == 0x80) ++end;
  return Invalid("at byte {}, near {}: {}", position, Quote(text.substr(position, end - position)),
                 what);
}

}  // namespace sheaf::expr
