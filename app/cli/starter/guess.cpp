#include "app/cli/starter/guess.hpp"

#include <algorithm>

#include "app/cli/starter/names.hpp"

namespace hotrow::starter {
namespace {

namespace meaning {

constexpr std::string_view units =
    "quantity qty count cnt num number of unit current seat ticket room slot copies";
constexpr std::string_view stock_units =
    "quantity qty count cnt num number of unit current seat ticket stock time";

constexpr Meaning on_hand{"stock instock stocked stocklevel inventory onhand stockonhand", units};
constexpr Meaning remaining{"remaining remain available left remainingstock availablestock stockleft", units};
constexpr Meaning quantity{"quantity qty", ""};
constexpr Meaning held{"reserved lock locked held hold onhold allocated committed frozen", stock_units};
constexpr Meaning used{
    "used uses usage issued issue redeemed redemptions claimed received booked reserved "
    "enrolled taken registered participants",
    stock_units};
constexpr Meaning capacity{
    "capacity total max limit quota maxuses usagelimit maxissue issuelimit "
    "maxredemptions maxcapacity maxparticipants",
    stock_units};
constexpr Meaning sold{"sold sale sales totalsold totalsales", units};
constexpr Meaning opens{"opens start starts issuestart salestart validfrom", "at time date"};
constexpr Meaning closes{"closes end ends issueend saleend validuntil validto", "at time date"};

constexpr Meaning tally{
    "view views viewed pageviews hit hits read reads visit visits click clicks download "
    "downloads play plays share shares impression impressions like likes favorite "
    "favorites upvote upvotes",
    "count cnt counter num number of total"};

constexpr Meaning flag{"available instock locked viewed view read like favorite", ""};
constexpr Meaning status{"status state", "current"};
constexpr Meaning touch{"updated update modified lastmodified lastupdated lastupdate", "at on time date"};
constexpr Meaning version{"version lockversion rowversion", ""};
constexpr Meaning deleted{"deleted", "at on time date"};

}  // namespace meaning

// Tables in which a plain "quantity" is stock, and those in which every number is a record of the past.
constexpr std::string_view goods =
    "product inventory inventories stock sku variant item good book coupon ticket";
constexpr std::string_view records =
    "order cart basket line invoice purchase shipment return refund reservation movement transaction "
    "adjustment log history audit snapshot";

// Flags are often integers too, as is MySQL's BOOLEAN.
bool is_amount(const sql::Column& column) {
  return column.is_number() && !column.declared.starts_with("tinyint(1)") &&
         !means(column.name, "", meaning::flag);
}

bool is_whole(const sql::Column& column) { return column.type == sql::Column::Type::integer; }
bool is_moment(const sql::Column& column) { return column.is_time(); }
bool is_label(const sql::Column& column) {
  return is_whole(column) || column.type == sql::Column::Type::text;
}

// The first column of that meaning and kind, or an empty name.
std::string find(const sql::Table& table, const Meaning& meaning, bool (*fits)(const sql::Column&)) {
  const auto found = std::ranges::find_if(table.columns, [&](const sql::Column& column) {
    return fits(column) && means(column.name, table.name, meaning);
  });
  return found == table.columns.end() ? "" : found->name;
}

// Without a unique key, the first column, so that the proposal is refused with a suggested fix.
std::vector<std::string> guess_key(const sql::Table& table) {
  const auto can_be_key = [&](const std::string& name) {
    using enum sql::Column::Type;
    const sql::Column* const column = table.find(name);
    return column && (is_label(*column) || column->type == uuid || column->type == binary_uuid);
  };
  for (const sql::UniqueKey& key : table.unique_keys) {
    if (std::ranges::all_of(key.columns, can_be_key)) return key.columns;
  }
  return {table.columns.front().name};
}

void guess_source(const sql::Table& table, SourceConfig& source) {
  source.table = table.name;
  source.key = guess_key(table);
  source.touch = find(table, meaning::touch, is_moment);
  source.version = find(table, meaning::version, is_whole);
  const std::string deleted = find(table, meaning::deleted, is_moment);
  if (deleted.empty() || !table.find(deleted)->nullable) return;
  source.where = (deleted == plain_name(deleted) ? deleted : table.find(deleted)->quoted) + " IS NULL";
}

std::optional<StockConfig> guess_shape(const sql::Table& table) {
  const auto either = [](const std::string& a, const std::string& b) { return a.empty() ? b : a; };
  const std::string quantity = mentions(table.name, goods) ? find(table, meaning::quantity, is_amount) : "";
  const std::string on_hand = find(table, meaning::on_hand, is_amount);
  const std::string remaining = either(find(table, meaning::remaining, is_amount), on_hand);
  const std::string held = find(table, meaning::held, is_amount);
  const std::string used = find(table, meaning::used, is_amount);
  const std::string capacity = find(table, meaning::capacity, is_amount);
  const std::string sold = find(table, meaning::sold, is_amount);

  if (!held.empty() && !either(on_hand, quantity).empty()) {
    return StockConfig{.on_hand = either(on_hand, quantity), .held = held, .sold = sold};
  }
  if (!remaining.empty()) return StockConfig{.remaining = remaining, .sold = sold};
  if (!used.empty() && !either(capacity, quantity).empty()) {
    return StockConfig{.used = used, .capacity = either(capacity, quantity)};
  }
  if (!sold.empty() && !capacity.empty()) return StockConfig{.used = sold, .capacity = capacity};
  if (!quantity.empty()) return StockConfig{.remaining = quantity, .sold = sold};
  return std::nullopt;
}

bool is_address(const sql::Table& table) {
  return std::ranges::any_of(table.columns, [](const sql::Column& column) {
    return means(column.name, "", {"city country zip zipcode postcode postalcode", ""});
  });
}

}  // namespace

std::optional<StockConfig> guess_stock(const sql::Table& table) {
  auto pool = mentions(table.name, records) ? std::nullopt : guess_shape(table);
  if (!pool) return std::nullopt;
  guess_source(table, *pool);
  // Beside a product's stock, such dates are more often those of a discount.
  if (!pool->capacity.empty()) {
    pool->opens_at = find(table, meaning::opens, is_moment);
    pool->closes_at = find(table, meaning::closes, is_moment);
  }
  return pool;
}

std::vector<CounterConfig> guess_counters(const sql::Table& table) {
  std::vector<CounterConfig> counters;
  for (const sql::Column& column : table.columns) {
    if (!is_whole(column) || !is_amount(column) || !means(column.name, table.name, meaning::tally)) continue;
    counters.push_back({.table = table.name, .key = guess_key(table), .column = column.name});
    if (mentions(column.name, "like favorite upvote")) counters.back().floor = 0;
  }
  return counters;
}

std::optional<WorkflowConfig> guess_workflow(const sql::Table& table) {
  WorkflowConfig workflow;
  workflow.column = find(table, is_address(table) ? Meaning{"status", ""} : meaning::status, is_label);
  if (workflow.column.empty() || table.unique_keys.empty()) return std::nullopt;
  if (mentions(table.name, "log history audit")) return std::nullopt;
  guess_source(table, workflow);
  return workflow;
}

}  // namespace hotrow::starter
