#include "app/cli/starter/doubts.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string_view>

#include <fmt/format.h>

#include "app/cli/starter/guess.hpp"
#include "app/cli/starter/names.hpp"

namespace hotrow::starter {
namespace {

// Tables each of whose rows takes units, and those that do so only if they have a quantity.
constexpr std::string_view holdings =
    "reservation reserved reserve allocation hold booking ledger movement move mvt redemption quota capacity";
constexpr std::string_view journals =
    "log history histories journal transaction adjustment change entry entries lock usage use event audit";

bool has_any_part(const sql::Column& column, std::span<const std::string_view> parts) {
  const std::string name = fmt::to_string(fmt::join(words_of(column.name), ""));
  return std::ranges::any_of(parts,
                             [&](std::string_view part) { return name.find(part) != std::string::npos; });
}

// Such as allow_backorder, track_inventory or manage_stock.
bool is_policy_flag(const sql::Column& column) {
  constexpr auto parts = std::to_array<std::string_view>(
      {"backorder", "preorder", "oversell", "oversale", "overbook", "closeout", "subtract", "unlimited",
       "infinite", "outofstock", "allownegative", "continueselling", "stockable", "alwaysavailable",
       "alwaysinstock"});
  if (column.is_time() && !column.loosely_typed) return false;
  const std::string_view verbs =
      "track tracking manage managed management policy control ignore check use enable enabled negative "
      "without no deduct reduce";
  return has_any_part(column, parts) ||
         matches(column.name, "", {"track tracked untracked tracking", "is"}) ||
         (mentions(column.name, "stock inventory") && mentions(column.name, verbs) &&
          words_of(column.name).back() != "no");
}

bool is_quantity(const sql::Column& column) {
  return column.is_number() && !mentions(column.name, "id price") &&
         mentions(column.name, "quantity qty count cnt num unit delta change amount stock seat");
}

bool is_hold_deadline(const sql::Column& column) {
  return column.is_time() && mentions(column.name,
                                      "reserved reservation hold held lock locked expires expiry "
                                      "expire expiration");
}

// Such as a line's stock_deducted, or its quantity_reserved.
bool is_stock_state(const sql::Column& column) {
  return !mentions(column.name, "id") && mentions(column.name, "stock reserved allocated held");
}

bool is_ledger(const Relations& relations, const sql::Table& table, bool counts_uses) {
  const std::string name = relations.bare_name(table);
  const auto has = [](const sql::Table& some, bool (*fits)(const sql::Column&)) {
    return std::ranges::any_of(some.columns, fits);
  };
  if (mentions(name, holdings)) return true;
  if (mentions(name, "history histories usage use log") && counts_uses) return true;
  if (!has(table, is_quantity)) return false;
  if (mentions(name, journals)) return true;
  if (guess_stock(table, name)) return false;
  if (has(table, is_hold_deadline) || has(table, is_stock_state)) return true;
  return std::ranges::any_of(relations.parents_of(table), [&](const sql::Table* parent) {
    return mentions(relations.bare_name(*parent), "order cart basket checkout") &&
           has(*parent, is_hold_deadline);
  });
}

void doubt_ledgers(const Relations& relations, const sql::Table& table, const StockConfig& pool,
                   std::vector<std::string>& doubts) {
  const bool counts_uses = !pool.used.empty() || mentions(table.name, "coupon voucher promo");
  for (const sql::Table* child : relations.children_of(table)) {
    if (!is_ledger(relations, *child, counts_uses)) continue;
    doubts.push_back(fmt::format(
        "table \"{}\" looks like a ledger of these units; if so, count its rows in `available` and add them "
        "in `write`",
        child->name));
  }
}

void doubt_copies(const Relations& relations, const sql::Table& table, const StockConfig& pool,
                  std::vector<std::string>& doubts) {
  for (const std::string& column : other_counts(table, pool)) {
    doubts.push_back(fmt::format(
        "column \"{}\" looks like a copy or a part of the count; if so, keep it up to date in `write`",
        column));
  }
  std::map<std::string, const sql::Table*> related;
  for (const sql::Table* parent : relations.parents_of(table)) related[parent->name] = parent;
  for (const sql::Table* child : relations.children_of(table)) related[child->name] = child;
  for (const auto& [name, other] : related) {
    if (!guess_stock(*other, relations.bare_name(*other))) continue;
    doubts.push_back(fmt::format(
        "table \"{}\" has a count too, and one may be a copy or a total of the other; if so, keep both up to "
        "date in `write`",
        name));
  }
  if (mentions(relations.bare_name(table), "lookup index cache summary flat"))
    doubts.emplace_back("the table looks like a copy of another; if so, put the pool on that one");
  for (const sql::Column& column : table.columns) {
    if (!matches(column.name, table.name, {"masterid parentid idparent", ""})) continue;
    doubts.push_back(fmt::format(
        "column \"{}\" suggests that rows share their stock; if so, follow it in `available` and `write`",
        column.name));
  }
}

// A flag may be as far away as the class of a stock record's product.
void doubt_flags(const Relations& relations, const sql::Table& table, std::vector<std::string>& doubts) {
  std::map<std::string, const sql::Table*> near{{table.name, &table}};
  for (const sql::Table* parent : relations.parents_of(table)) {
    near[parent->name] = parent;
    for (const sql::Table* further : relations.parents_of(*parent)) near[further->name] = further;
  }
  for (const sql::Table* child : relations.children_of(table)) {
    if (!is_record_of_the_past(relations.bare_name(*child))) near[child->name] = child;
  }
  for (const auto& [name, other] : near) {
    const auto flag = std::ranges::find_if(other->columns, is_policy_flag);
    if (flag == other->columns.end()) continue;
    doubts.push_back(fmt::format(
        R"(column "{}" of table "{}" looks like a flag for back orders or untracked stock; if so, make )"
        "`available` NULL where there is no limit",
        flag->name, name));
  }
}

}  // namespace

std::vector<std::string> find_doubts(const Relations& relations, const sql::Table& table,
                                     const StockConfig& pool) {
  std::vector<std::string> doubts;
  doubt_ledgers(relations, table, pool, doubts);
  doubt_copies(relations, table, pool, doubts);
  doubt_flags(relations, table, doubts);
  return doubts;
}

}  // namespace hotrow::starter
