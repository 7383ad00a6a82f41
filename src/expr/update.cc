#include "expr/core/evaluator.h"
#include "expr/expression.h"
#include "expr/v3io/parser.h"

namespace sheaf::expr {
namespace {

constexpr std::size_t kBriefWorkBytes = 256 * limits::kKiB;

// One application of an update, in vectors that its thread reuses.
class UpdateExecution {
 public:
  explicit UpdateExecution(Effort effort) : is_brief_(effort == Effort::kBrief) {}
  UpdateExecution(const UpdateExecution&) = delete;

  // The variables go before the workspace that holds their bytes.
  ~UpdateExecution() {
    Empty(lists_.variables);
    Empty(lists_.set);
    Empty(lists_.removed);
    Empty(lists_.merged);
  }

  Status Run(const Program& program, const ItemView* item) {
    lists_.variables.resize(program.tree->symbols.size());
    Evaluator evaluator(*program.tree, {.item = item}, workspace_, lists_.variables.data());
    for (const Statement& statement : program.statements) {
      Status done = evaluator.Execute(statement);
      if (done) continue;
      if (workspace_.exhausted()) {
        done.error().code = is_brief_ ? Code::kWouldBlock : Code::kTooLarge;
      }
      return done;
    }
    return {};
  }

  // Notes what the statements did, except to names in `last`, and takes from the front of `last`
  // what sorts among them.
  void NoteChanges(const Program& program, std::span<const Attribute>& last) {
    for (const std::uint32_t symbol : program.targets) {
      const std::string_view name = program.tree->symbols[symbol].name;
      for (; !last.empty() && last.front().name < name; last = last.subspan(1)) {
        lists_.set.push_back(last.front());
      }
      if (!last.empty() && last.front().name == name) continue;
      const Variable& variable = lists_.variables[symbol];
      if (variable.state == Variable::State::kAssigned) {
        lists_.set.push_back({name, variable.operand.value});
      } else {
        lists_.removed.push_back(name);
      }
    }
  }

  Status Encode(const AttributesView& kept, std::span<const Attribute> last, std::string& encoded) {
    lists_.set.insert(lists_.set.end(), last.begin(), last.end());
    MergeAttributes(kept, lists_.set, lists_.removed, lists_.merged);
    return EncodeAttributes(lists_.merged, encoded);
  }

 private:
  struct Lists {
    std::vector<Variable> variables;
    std::vector<Attribute> set;
    std::vector<std::string_view> removed;
    std::vector<Attribute> merged;
  };

  static Lists& ThreadLists() {
    thread_local Lists lists;
    return lists;
  }

  template <typename T>
  static void Empty(std::vector<T>& list) {
    if (list.capacity() * sizeof(T) > limits::kMiB) std::vector<T>().swap(list);
    list.clear();
  }

  const bool is_brief_;
  Lists& lists_ = ThreadLists();
  Workspace workspace_{Workspace::Faults::kDescribed,
                       is_brief_ ? kBriefWorkBytes : limits::kExpressionWorkBytes};
};

}  // namespace

Update::Update() = default;
Update::Update(Update&&) noexcept = default;
Update& Update::operator=(Update&&) noexcept = default;
Update::~Update() = default;

Status Update::Parse(std::string_view text, Bindings bindings, Effort effort) {
  effort_ = effort;
  return expr::Parse(Grammar::kUpdate, text, bindings, effort, program_);
}

Status Update::Apply(const ItemView* item, Others others, std::span<const Attribute> last,
                     std::string& encoded, const ItemView* stored) const {
  UpdateExecution execution(effort_);
  if (program_) {
    SHEAF_TRY(execution.Run(*program_, item));
    execution.NoteChanges(*program_, last);
  }
  if (stored == nullptr) stored = item;
  const bool keeps = stored != nullptr && others == Others::kKeep;
  return execution.Encode(keeps ? stored->attributes : AttributesView(), last, encoded);
}

std::span<const Pattern> Update::patterns() const {
  return program_ ? program_->tree->patterns : std::span<const Pattern>();
}

}  // namespace sheaf::expr
