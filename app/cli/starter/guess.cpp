#include "app/cli/starter/guess.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "app/cli/starter/names.hpp"

namespace hotrow::starter {
namespace {

namespace patterns {

constexpr std::string_view units =
    "quantity qty count cnt num number of unit current seat ticket room slot copies";
constexpr std::string_view stock_units =
    "quantity qty count cnt num number of unit current seat ticket stock time";

constexpr NamePattern on_hand{"stock instock stocked stocklevel inventory onhand stockonhand", units};
constexpr NamePattern remaining{"remaining remain available left remainingstock availablestock stockleft",
                                units};
constexpr NamePattern quantity{"quantity qty", ""};
constexpr NamePattern derived{"physical salable saleable sellable free net real actual usable virtual cached",
                              stock_units};
constexpr NamePattern held{"reserved lock locked held hold onhold allocated committed frozen", stock_units};
constexpr NamePattern used{
    "used uses usage issued issue redeemed redemptions claimed received booked reserved "
    "enrolled taken registered participants",
    stock_units};
constexpr NamePattern capacity{
    "capacity total max limit quota maxuses usagelimit maxissue issuelimit "
    "maxredemptions maxcapacity maxparticipants",
    stock_units};
constexpr NamePattern sold{"sold sale sales totalsold totalsales", units};
constexpr NamePattern opens{"opens start starts issuestart salestart validfrom", "at time date"};
constexpr NamePattern closes{"closes end ends issueend saleend validuntil validto", "at time date"};

constexpr NamePattern counter{
    "view views viewed pageviews hit hits read reads visit visits click clicks download "
    "downloads play plays share shares impression impressions like likes favorite "
    "favorites upvote upvotes good readcount viewcount hitcount likecount",
    "count cnt counter num number of total times"};

constexpr NamePattern flag{"available instock locked viewed view read like favorite", ""};
constexpr NamePattern status{"status state", "current"};
constexpr NamePattern touch{"updated update modified lastmodified lastupdated lastupdate", "at on time date"};
constexpr NamePattern version{"version lockversion rowversion", ""};
constexpr NamePattern deleted{"deleted", "at on time date"};

}  // namespace patterns

// Tables in which a plain "quantity" is stock, and those in which every number is a record of the past.
constexpr std::string_view goods =
    "product inventory inventories stock sku variant item good book coupon ticket";
constexpr std::string_view records =
    "order cart basket line invoice purchase shipment return refund reservation movement transaction "
    "adjustment log history audit snapshot reserved allocation hold ledger move mvt";

// Flags are often integers too, as is MySQL's BOOLEAN.
bool is_amount(const sql::Column& column) {
  return column.is_number() && !column.declared.starts_with("tinyint(1)") &&
         !matches(column.name, "", patterns::flag);
}

bool is_whole(const sql::Column& column) { return column.type == sql::Column::Type::integer; }
bool is_time(const sql::Column& column) { return column.is_time(); }
bool is_label(const sql::Column& column) {
  return is_whole(column) || column.type == sql::Column::Type::text;
}

// The words that may start a column's name and say nothing: those of the table's name, and one that most of
// its columns start with, as "wr" does in wr_id and wr_hit.
std::string prefixes_of(const sql::Table& table) {
  std::map<std::string, std::size_t> starts;
  for (const sql::Column& column : table.columns) {
    if (const auto words = words_of(column.name); words.size() > 1) ++starts[words.front()];
  }
  std::string prefixes = table.name;
  for (const auto& [word, columns] : starts) {
    if (columns > 1 && 2 * columns >= table.columns.size() &&
        !mentions(word, "id fk is has min max low last"))
      prefixes += ' ' + word;
  }
  return prefixes;
}

// "viewed" counts on a product, and is a flag on what is addressed to one user.
bool is_view_count(const sql::Table& table, const sql::Column& column) {
  const auto names_user = [](const sql::Column& other) {
    return mentions(other.name, "user member customer recipient receiver");
  };
  return matches(column.name, "", {"viewed view", ""}) && !mentions(column.declared, "tinyint smallint") &&
         !mentions(table.name, "message notification alert inbox mail") &&
         std::ranges::none_of(table.columns, names_user);
}

// The first column with such a name and type, or an empty name.
std::string find(const sql::Table& table, const NamePattern& pattern, bool (*fits)(const sql::Column&)) {
  const std::string prefixes = prefixes_of(table);
  const auto found = std::ranges::find_if(table.columns, [&](const sql::Column& column) {
    return fits(column) && matches(column.name, prefixes, pattern);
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
  source.touch = find(table, patterns::touch, is_time);
  source.version = find(table, patterns::version, is_whole);
  const std::string deleted = find(table, patterns::deleted, is_time);
  if (deleted.empty() || !table.find(deleted)->nullable) return;
  source.where = (deleted == plain_name(deleted) ? deleted : table.find(deleted)->quoted) + " IS NULL";
}

std::optional<StockConfig> guess_shape(const sql::Table& table) {
  const auto either = [](const std::string& a, const std::string& b) { return a.empty() ? b : a; };
  const std::string quantity = mentions(table.name, goods) ? find(table, patterns::quantity, is_amount) : "";
  const std::string on_hand = find(table, patterns::on_hand, is_amount);
  const std::string remaining = either(find(table, patterns::remaining, is_amount), on_hand);
  const std::string held = find(table, patterns::held, is_amount);
  const std::string used = find(table, patterns::used, is_amount);
  const std::string capacity = find(table, patterns::capacity, is_amount);
  const std::string sold = find(table, patterns::sold, is_amount);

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
    return matches(column.name, "", {"city country zip zipcode postcode postalcode", ""});
  });
}

}  // namespace

bool is_record_of_the_past(std::string_view bare_name) { return mentions(bare_name, records); }

std::optional<StockConfig> guess_stock(const sql::Table& table, std::string_view bare_name) {
  auto pool = is_record_of_the_past(bare_name) ? std::nullopt : guess_shape(table);
  if (!pool) return std::nullopt;
  guess_source(table, *pool);
  // Beside a product's stock, such dates are more often those of a discount.
  if (!pool->capacity.empty()) {
    pool->opens_at = find(table, patterns::opens, is_time);
    pool->closes_at = find(table, patterns::closes, is_time);
  }
  return pool;
}

std::vector<std::string> other_counts(const sql::Table& table, const StockConfig& pool) {
  const std::array named{pool.remaining, pool.on_hand, pool.held, pool.used, pool.capacity, pool.sold};
  const std::array kinds{patterns::on_hand, patterns::remaining, patterns::quantity,
                         patterns::held,    patterns::used,      patterns::derived};
  const std::string prefixes = prefixes_of(table);
  std::vector<std::string> others;
  for (const sql::Column& column : table.columns) {
    const auto is_of_kind = [&](const NamePattern& kind) { return matches(column.name, prefixes, kind); };
    if (is_amount(column) && std::ranges::count(named, column.name) == 0 &&
        std::ranges::any_of(kinds, is_of_kind))
      others.push_back(column.name);
  }
  return others;
}

std::vector<CounterConfig> guess_counters(const sql::Table& table) {
  const std::string prefixes = prefixes_of(table);
  std::vector<CounterConfig> counters;
  for (const sql::Column& column : table.columns) {
    const bool is_count =
        is_amount(column) ? matches(column.name, prefixes, patterns::counter) : is_view_count(table, column);
    if (!is_whole(column) || !is_count) continue;
    counters.push_back({.table = table.name, .key = guess_key(table), .column = column.name});
    if (mentions(column.name, "like favorite upvote good likecount")) counters.back().floor = 0;
  }
  return counters;
}

std::optional<WorkflowConfig> guess_workflow(const sql::Table& table) {
  WorkflowConfig workflow;
  workflow.column = find(table, is_address(table) ? NamePattern{"status", ""} : patterns::status, is_label);
  if (workflow.column.empty() || table.unique_keys.empty()) return std::nullopt;
  if (mentions(table.name, "log history audit")) return std::nullopt;
  guess_source(table, workflow);
  return workflow;
}

}  // namespace hotrow::starter
