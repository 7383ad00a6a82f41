#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "store/keys/key_rule.h"

// A declared table's names and groups. An item's name is "<key>" or "<key>.<sorting key>", each as
// escaped plain text. Any other name can only be a file's, and is a row group of its own.
namespace sheaf::store {

// The keys of one item, which have their columns' types. They may refer to the members after them.
struct KeyValues {
  KeyValues() = default;
  KeyValues(const KeyValues&) = delete;

  Value key;
  Value sorting_key;  // If the table has one.

  std::string key_storage;
  std::string sorting_storage;
};

// Each takes what AsKeyType does, and also refuses a key that is empty or too long.
Status SetDeclaredKey(const KeyRule& rule, const Value& given, KeyValues& keys);
Status SetDeclaredSortingKey(const KeyRule& rule, const Value& given, KeyValues& keys);

// Reads a name, or the part of it that holds the key. Numbers and times may be spelled in any way,
// but text has one spelling, so that two names never mean one item by chance.
Status ParseDeclaredName(const KeyRule& rule, std::string_view name, KeyValues& keys);
Status ParseDeclaredKey(const KeyRule& rule, std::string_view text, KeyValues& keys);

// The part of a name before its sorting key, and the part that is its sorting key.
void AppendNameOfKey(std::string& out, const KeyRule& rule, const Value& key);
void AppendNameOfSortingKey(std::string& out, const Value& sorting_key);

// Rids the bytes from `start` on of periods, and keeps their order. The way back refers to `label`
// or to `storage`, which must be empty.
void EscapeLabelFrom(std::string& out, std::size_t start);
std::string_view UnescapedLabel(std::string_view label, std::string& storage);

// The label of a key's group, or of a file's, holds no period.
void AppendLabelOfKey(std::string& out, const Value& key);
void AppendLabelOfFile(std::string& out, std::string_view name);

// Appends the name of the key or the file that a label stands for. False if it is malformed.
bool AppendNameOfLabel(std::string& out, const KeyRule& rule, std::string_view label);

}  // namespace sheaf::store
