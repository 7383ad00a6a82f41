#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "expr/dynamodb/lexer.h"
#include "expr/dynamodb/terms.h"

namespace sheaf::dynamodb {

// What expressions and PartiQL share: paths, conditions and the values of updates. It keeps its
// first error, after which the text seems to have ended and the results mean nothing.
class Grammar {
 public:
  Grammar(std::string_view text, Dialect dialect, BlobStore& blobs)
      : rest_(text), dialect_(dialect), blobs_(blobs), token_(TakeToken(rest_, dialect)) {}
  virtual ~Grammar() = default;

  DocumentPath ParsePath();
  Term ParseCondition();
  Term ParseUpdateValue();

  // Requires the end of the text.
  Status Finish();

 protected:
  // Takes a name, or fails.
  virtual std::string_view ParseName() = 0;
  // Takes a constant if one comes next.
  virtual std::optional<Value> ParseConstant() = 0;

  const Token& token() const { return token_; }
  Token Take();
  // These are for a symbol, or for a keyword in any letter case.
  bool IsAt(std::string_view text) const;
  bool TakeIf(std::string_view text);
  void Expect(std::string_view text);
  bool IsAtCall() const;

  bool ok() const { return status_.has_value(); }
  void Check(Status status);
  template <typename T>
  T Checked(Result<T> result) {
    if (result) return *std::move(result);
    Check(Fail(std::move(result.error())));
    return T();
  }
  void FailSyntax(std::string_view expected);

  // Counts a level of nesting for as long as it lives.
  class Level {
   public:
    explicit Level(Grammar& grammar);
    Level(const Level&) = delete;
    ~Level() { --grammar_.depth_; }

   private:
    Grammar& grammar_;
  };

  BlobStore& blobs() const { return blobs_; }

 private:
  enum class Place : std::uint8_t { kCondition, kOperand, kUpdate };

  Term ParseJunction(Term::Kind kind);
  Term ParseNegation();
  Term ParseTest();
  Term ParseTestOf(Term subject);
  Term ParseInList(Term subject);
  Term ParseIsTest(Term subject);
  Term ParseOperand(Place place);
  Term ParseCall(Place place);
  Term ParseUpdateTerm();
  Term Parenthesized(Term inner);
  // Counts the operator, and checks its operands.
  Term Operation(Term term);

  bool is_partiql() const { return dialect_ == Dialect::kPartiql; }

  std::string_view rest_;
  const Dialect dialect_;
  BlobStore& blobs_;
  Token token_;
  Status status_;
  std::size_t depth_ = 0;
  std::size_t operators_ = 0;
};

}  // namespace sheaf::dynamodb
