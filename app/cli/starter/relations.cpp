#include "app/cli/starter/relations.hpp"

#include <algorithm>
#include <string_view>

#include <fmt/format.h>

#include "app/cli/starter/names.hpp"

namespace hotrow::starter {
namespace {

constexpr std::string_view key_words = "id no idx seq fk key uuid code ref";

const char* foreign_keys_query(sql::Engine engine) {
  if (engine == sql::Engine::sqlite)
    return R"(SELECT t.name, k."table" FROM sqlite_master t, pragma_foreign_key_list(t.name) k
              WHERE t.type = 'table')";
  if (engine == sql::Engine::mysql)
    return "SELECT table_name, referenced_table_name FROM information_schema.referential_constraints "
           "WHERE constraint_schema = DATABASE()";
  return "SELECT child.relname, parent.relname FROM pg_constraint k "
         "JOIN pg_class child ON child.oid = k.conrelid JOIN pg_class parent ON parent.oid = k.confrelid "
         "WHERE k.contype = 'f' AND pg_table_is_visible(child.oid)";
}

// Two tables that start alike, or "orders" with "order_items", are more likely a family than prefixed.
std::size_t count_shared_words(std::span<const sql::Table> tables) {
  if (tables.size() < 3) return 0;
  std::vector<std::string> shared = words_of(tables.front().name);
  for (const sql::Table& table : tables) {
    std::vector<std::string> words = words_of(table.name);
    if (!words.empty()) words.pop_back();
    shared.erase(std::ranges::mismatch(shared, words).in1, shared.end());
  }
  return shared.size();
}

std::string singular(std::string word) {
  if (word.ends_with("ies")) return word.replace(word.size() - 3, 3, "y");
  if (word.ends_with("sses") || word.ends_with("ches") || word.ends_with("xes")) word.pop_back();
  if (word.ends_with("sse") || word.ends_with("che") || word.ends_with("xe") ||
      (word.ends_with('s') && !word.ends_with("ss")))
    word.pop_back();
  return word;
}

// What a column points at: "variant" for product_variant_id, id_variant or variantNo. Empty if it is no key.
std::string target_of(const sql::Column& column) {
  std::vector<std::string> words = words_of(column.name);
  const auto erased = std::erase_if(words, [](const std::string& word) { return mentions(word, key_words); });
  if (words.empty() || (erased == 0 && words.back() != "sku")) return {};
  return singular(words.back());
}

// Some frameworks run a table's words together, as in "productvariant".
bool is_named_after(const sql::Table& table, const std::string& target) {
  const std::vector<std::string> words = words_of(table.name);
  return !target.empty() && !words.empty() &&
         (singular(words.back()) == target ||
          (target.size() > 3 && singular(words.back()).ends_with(target)));
}

// Such as it_id or isbn, which another table can repeat without doubt about what it means.
bool is_distinctive_key(const sql::Table& table, const std::string& column) {
  const auto is_it = [&](const sql::UniqueKey& key) { return key.columns == std::vector{column}; };
  return std::ranges::any_of(table.unique_keys, is_it) &&
         !matches(column, "", {"id no idx seq key uuid code ref name title slug", ""});
}

bool names_same_goods(const sql::Table& one, const sql::Table& other) {
  return std::ranges::any_of(one.columns, [&](const sql::Column& column) {
    return other.find(column.name) && mentions(target_of(column), "sku product variant item good article");
  });
}

}  // namespace

ForeignKeys read_foreign_keys(sql::Connection& connection) {
  ForeignKeys keys;
  connection.run(foreign_keys_query(connection.dialect().engine()),
                 [&](sql::Row row) { keys.emplace(row.text(0), row.text(1)); });
  return keys;
}

Relations::Relations(std::span<const sql::Table> tables, ForeignKeys foreign_keys)
    : tables_(tables), foreign_keys_(std::move(foreign_keys)), shared_words_(count_shared_words(tables)) {}

std::string Relations::bare_name(const sql::Table& table) const {
  const std::vector<std::string> words = words_of(table.name);
  return fmt::to_string(fmt::join(std::span(words).subspan(shared_words_), "_"));
}

bool Relations::refers(const sql::Table& from, const sql::Table& to) const {
  if (&from == &to) return false;
  return foreign_keys_.contains({from.name, to.name}) ||
         std::ranges::any_of(from.columns, [&](const sql::Column& column) {
           return is_named_after(to, target_of(column)) || is_distinctive_key(to, column.name);
         });
}

std::vector<const sql::Table*> Relations::parents_of(const sql::Table& table) const {
  std::vector<const sql::Table*> parents;
  for (const sql::Table& other : tables_) {
    if (refers(table, other)) parents.push_back(&other);
  }
  return parents;
}

std::vector<const sql::Table*> Relations::children_of(const sql::Table& table) const {
  std::vector<const sql::Table*> children;
  for (const sql::Table& other : tables_) {
    if (&other != &table && (refers(other, table) || names_same_goods(other, table)))
      children.push_back(&other);
  }
  return children;
}

}  // namespace hotrow::starter
