#include "stock/definition.hpp"

#include "stock/shape.hpp"

namespace hotrow::stock {
namespace {

// What one unit adds to each column that it changes.
std::map<std::string, std::int64_t> effect_of(const sql::Definition& definition, Movement each) {
  const auto column = [&](const char* setting) { return sql::entry_of(definition, setting); };
  const StockConfig shape{.remaining = column("remaining"),
                          .on_hand = column("on_hand"),
                          .held = column("held"),
                          .used = column("used"),
                          .capacity = column("capacity"),
                          .sold = column("sold")};
  std::map<std::string, std::int64_t> effect;
  for (const CountColumn& count : count_columns(shape)) {
    if (count.change(each) != 0) effect[count.column] = count.change(each);
  }
  return effect;
}

}  // namespace

Affected affected_between(const sql::Definition& before, const sql::Definition& after) {
  const auto differs = [&](const char* name) {
    return sql::entry_of(before, name) != sql::entry_of(after, name);
  };
  if (differs("table") || differs("key")) return {true, true, true};
  const bool counts_otherwise = differs("per_user_across");
  if (differs("primary key") || differs("status of a unit")) return {true, true, counts_otherwise};
  // A column or a table that the pool no longer follows can come to no harm.
  sql::Definition followed = before;
  if (!after.contains("sold")) followed.erase("sold");
  const bool deletes_other_rows =
      after.contains("record") &&
      (differs("record") || (before.contains("record's primary key") && differs("record's primary key")));
  return {.holds = effect_of(before, {.held = 1}) != effect_of(after, {.held = 1}),
          .sales = effect_of(followed, {.sold = 1}) != effect_of(after, {.sold = 1}) || deletes_other_rows,
          .allowances = counts_otherwise};
}

}  // namespace hotrow::stock
