#include "stock/record.hpp"

#include <algorithm>
#include <ranges>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include "base/text.hpp"
#include "base/time.hpp"
#include "base/units.hpp"
#include "sql/table.hpp"
#include "sql/values_table.hpp"

namespace hotrow::stock {
namespace {

std::vector<std::string> key_placeholders(const sql::KeyedTable& pool) {
  std::vector<std::string> names;
  for (const sql::Column& column : pool.key_columns()) names.push_back(":key." + column.name);
  return names;
}

constexpr std::string_view row_prefix = ":row.";
constexpr std::string_view data_prefix = ":data.";

// Such a value is only stored, and is no way to find a row again.
bool is_copied(std::string_view placeholder) {
  return placeholder.starts_with(row_prefix) || placeholder.starts_with(data_prefix);
}

std::vector<std::string> all_placeholders(std::vector<std::string> names, const Values& values) {
  names.insert(names.begin(), {":id", ":user", ":quantity", ":key"});
  for (const auto& [column, value] : values) {
    if (is_copied(sql::to_text(value))) names.push_back(sql::to_text(value));
  }
  names.insert(names.end(), {":row.COLUMN", ":data.FIELD"});
  return names;
}

bool is_set_otherwise(const std::map<std::string, StockConfig>& pools, const sql::Table& table,
                      const sql::Template::Entry& constant) {
  const auto last_part = [](const std::string& name) { return name.substr(name.rfind('.') + 1); };
  for (const auto& [name, pool] : pools) {
    if (!pool.record || !boost::iequals(last_part(pool.record->table), last_part(table.name))) continue;
    for (const auto& [column, value] : pool.record->values) {
      if (boost::iequals(column, constant.column.name) && value != constant.value) return true;
    }
  }
  return false;
}

// The quoted columns of the table's first unique key, if it has one.
std::vector<std::string> first_key(const sql::Dialect& dialect, const sql::Table& table) {
  if (table.unique_keys.empty()) return {};
  std::vector<std::string> columns = table.unique_keys.front().columns;
  for (std::string& column : columns) column = dialect.name(column);
  return columns;
}

// What tells any two rows apart on PostgreSQL or SQLite. Each partition has its own ctids.
std::string row_address(const sql::Dialect& dialect, const sql::Table& table) {
  if (dialect.engine() == sql::Engine::postgres) return "tableoid, ctid";
  return table.without_rowid ? fmt::to_string(fmt::join(first_key(dialect, table), ", ")) : "rowid";
}

// On PostgreSQL a statement that finds nothing must fail if the row may only be hidden.
std::string unless_hidden(const sql::Dialect& dialect, const sql::Table& table, sql::Access access,
                          std::string change) {
  if (dialect.engine() != sql::Engine::postgres) return change;
  return fmt::format(
      "WITH gone AS ({} RETURNING 1) SELECT CAST(CASE WHEN COUNT(*) = 0 AND {} "
      "THEN 'row-level security may be hiding the record' ELSE '0' END AS INTEGER) FROM gone",
      change, sql::may_hide_rows(dialect, table, access));
}

}  // namespace

Record::Record(sql::Connection& connection, const sql::SourceTable& pool, const Setting& setting,
               const StockConfig& config, const std::map<std::string, StockConfig>& pools)
    : dialect_(connection.dialect()),
      codec_(pool.codec()),
      shape_(pool.shape()),
      key_placeholders_(key_placeholders(pool)),
      table_(sql::require_table(connection, setting / "table", config.record->table)),
      values_(pool.codec(), table_, setting / "values", config.record->values,
              all_placeholders(key_placeholders_, config.record->values)),
      pool_table_(pool.table().quoted),
      pool_key_(pool.key_columns()),
      is_kept_(config.record->keep_on_release) {
  for (const auto& value : values_.entries()) {
    if (!value.placeholder.starts_with(row_prefix)) continue;
    const Setting here = setting / "values" / value.column.name;
    row_columns_.push_back(
        codec_.shown_column(pool.table(), here, value.placeholder.substr(row_prefix.size())));
  }
  if (const sql::Column* across = pool.table().find(config.per_user_across)) across_ = *across;
  names_key_parts_ = std::ranges::any_of(key_placeholders_, [&](const auto& name) { return has(name); });
  values_.require_complete(table_, setting / "values");
  if (!is_kept_ && !has(":id") && !(has_key() && has(":user"))) {
    (setting / "values")
        .refuse("a release could not find these rows to delete them",
                R"(store ":id", or both ":key" and ":user", or set on_release = "keep")");
  }
  if (const auto* user = find(":user")) users_.emplace(connection, table_, user->column);
  if (!is_kept_) bind_primary_key(connection);
  for (const auto& value : values_.entries()) {
    // PostgreSQL cannot compare JSON, nor every type that we do not know.
    if (!value.placeholder.empty() || value.column.type >= sql::Column::Type::json) continue;
    const std::string test = fmt::format(" AND {} = {}", value.column.quoted, values_.literal(value, {}));
    has_constants_ += test;
    if (is_set_otherwise(pools, table_, value) || is_part_of_identity(value.column)) is_this_pools_ += test;
  }
}

// Whether a unique index has the column beside the user's, as `kind` in (kind, target_id, user_id).
bool Record::is_part_of_identity(const sql::Column& column) const {
  const auto* user = find(":user");
  return user && std::ranges::any_of(table_.unique_keys, [&](const sql::UniqueKey& key) {
           return std::ranges::count(key.columns, column.name) > 0 &&
                  std::ranges::count(key.columns, user->column.name) > 0;
         });
}

// Without RETURNING, only the numbers that AUTO_INCREMENT gives can be known.
void Record::bind_primary_key(const sql::Connection& connection) {
  has_returning_ = connection.has_returning();
  primary_key_ = sql::KeyColumns::primary_key(dialect_, table_);
  if (!primary_key_ || has_returning_) return;
  const sql::Column& first = primary_key_->columns().front();
  const bool is_given = std::ranges::count(values_.entries(), first, &sql::Template::Entry::column) > 0;
  if (primary_key_->columns().size() > 1 || !first.auto_increment || is_given) primary_key_.reset();
}

sql::Definition Record::definition() const {
  if (is_kept_) return {};
  std::string found_by;
  for (const auto& value : values_.entries()) {
    if (!value.placeholder.empty() && value.placeholder != ":now" && !is_copied(value.placeholder))
      found_by +=
          fmt::format("{}{} = {}", found_by.empty() ? "" : ", ", value.column.name, value.placeholder);
  }
  return {{"record", fmt::format("{} ({})", table_.identity, found_by)},
          {"record's primary key", primary_key_ ? primary_key_->names() : ""}};
}

const sql::Template::Entry* Record::find(std::string_view placeholder) const {
  const auto found = std::ranges::find(values_.entries(), placeholder, &sql::Template::Entry::placeholder);
  return found == values_.entries().end() ? nullptr : &*found;
}

std::string Record::selected() const {
  std::string text;
  for (const sql::Column& column : row_columns_) text += ", " + codec_.selected(column);
  return text;
}

std::vector<std::string> Record::read_row(sql::Row row) const {
  std::vector<std::string> literals;
  for (const auto& value : values_.entries()) {
    if (!value.placeholder.starts_with(row_prefix)) continue;
    const sql::Column& source = row_columns_[literals.size()];
    const sql::Row::Cell cell = row[literals.size()];
    const bool is_time = !source.is_date() && (source.type == sql::Column::Type::instant ||
                                               source.type == sql::Column::Type::local_time);
    std::optional<std::string> text(cell);
    if (text && source.type == sql::Column::Type::binary_uuid) text = canonical_uuid(*text).value_or(*text);
    const auto time = is_time ? codec_.to_time(source, cell) : std::nullopt;
    const bool is_finite = time && time != Time::max() && time != Time::min();
    literals.push_back(is_finite ? codec_.literal(value.column, *time)
                                 : codec_.text_literal(value.column, text));
  }
  return literals;
}

// `row_values` counts the ":row.COLUMN" before this value.
std::string Record::literal_of(const sql::Template::Entry& value, const Change& change,
                               std::size_t& row_values) const {
  if (value.placeholder.starts_with(data_prefix))
    return data_literal(value, change.entry->data_of(change.entry->items[change.place]));
  return change.row_values.empty() ? "NULL" : change.row_values.at(row_values++);
}

// A field that is missing is NULL, and a dot leads into an object.
std::string Record::data_literal(const sql::Template::Entry& value,
                                 const std::optional<std::string>& data) const {
  const json::Value whole = json::parse(data.value_or("null"), "data").value();
  const json::Value* field = &whole;
  for (const auto name :
       std::views::split(std::string_view(value.placeholder).substr(data_prefix.size()), '.'))
    field = field && field->is_object()
                ? field->get_object().if_contains(std::string_view(name.begin(), name.end()))
                : nullptr;
  if (!field || field->is_null()) return "NULL";
  if (field->is_bool() && value.column.type != sql::Column::Type::json)
    return codec_.literal(value.column, Value(field->get_bool()));
  const auto string = value.column.type == sql::Column::Type::json ? std::nullopt : json::if_text(*field);
  const std::string text = string ? std::string(*string) : json::write(*field);
  if (auto error = check_text(value.placeholder, text, text.size()))
    throw sql::Failure(sql::Failure::Kind::rejected, error->detail);
  const bool takes_time =
      value.column.type == sql::Column::Type::instant || value.column.type == sql::Column::Type::local_time;
  if (const auto time = takes_time ? parse_time(text) : std::nullopt)
    return codec_.literal(value.column, *time);
  return codec_.text_literal(value.column, text);
}

// The condition that a record is of a row whose `per_user_across` is hotrow_group.
std::string Record::in_group() const {
  std::string same_row;
  for (std::size_t i = 0; i < pool_key_.size(); ++i) {
    const auto* stored = has(key_placeholders_[i]) ? find(key_placeholders_[i]) : find(":key");
    same_row += fmt::format("hotrow_pool.{} = {}.{} AND ", pool_key_[i].quoted, dialect_.name(table_.name),
                            stored->column.quoted);
  }
  return fmt::format(" AND EXISTS (SELECT 1 FROM {} hotrow_pool WHERE {}{})", pool_table_, same_row,
                     sql::column_equals(dialect_, *across_, "hotrow_group"));
}

// The rows of a group are found by a join, which a composite key as one text does not allow.
bool Record::has_key() const {
  return (has(":key") && (!across_ || pool_key_.size() == 1)) ||
         std::ranges::all_of(key_placeholders_, [&](const auto& name) { return has(name); });
}

sql::Template::Fill Record::fill(const RowKey& key, std::optional<std::string> user) const {
  sql::Template::Fill values{{":user", std::move(user)}, {":key", key}};
  if (!names_key_parts_) return values;
  const std::vector<std::string> parts = shape_.split(key);
  for (std::size_t i = 0; i < key_placeholders_.size(); ++i) values[key_placeholders_[i]] = parts.at(i);
  return values;
}

sql::Template::Fill Record::fill(const Change& change, std::int64_t quantity) const {
  sql::Template::Fill values =
      fill(key_within(change.entry->items[change.place].row_key), change.entry->user);
  values[":id"] = change.entry->id;
  values[":quantity"] = std::to_string(quantity);
  return values;
}

void Record::write(sql::Pipeline& pipeline, std::span<const Change> changes, Time now) const {
  for (const Change& change : changes) {
    if (change.from == 0 || change.from == change.to || (change.to > 0 && !has(":quantity"))) continue;
    const std::string statement = change.to == 0 ? "DELETE FROM " + table_.quoted : set_quantity(change);
    pipeline.add(unless_hidden(dialect_, table_, change.to == 0 ? sql::Access::remove : sql::Access::update,
                               statement + find_row(change)));
    if (change.to == 0) change.entry->items[change.place].record_key.clear();
  }
  insert(pipeline, changes, now);
}

// SQLite does not promise that RETURNING keeps the order of the rows, and its statements cost no round trip.
void Record::insert(sql::Pipeline& pipeline, std::span<const Change> changes, Time now) const {
  const std::size_t statement_bytes = dialect_.engine() == sql::Engine::sqlite ? 0 : 1U << 20;
  std::vector<std::string> cells;
  for (const auto& value : values_.entries()) cells.push_back(value.column.quoted);
  const std::string head = fmt::format("INSERT INTO {} ({}) VALUES ", table_.quoted, fmt::join(cells, ", "));
  std::string statement;
  std::vector<Entry::Item*> lines;
  for (const Change& change : changes) {
    if (change.from > 0 || change.to == 0) continue;
    const auto values = fill(change, change.to);
    cells.clear();
    for (std::size_t row_values = 0; const auto& value : values_.entries())
      cells.push_back(is_copied(value.placeholder) ? literal_of(value, change, row_values)
                                                   : values_.literal(value, now, values));
    statement += fmt::format("{}({})", lines.empty() ? head : ",", fmt::join(cells, ","));
    lines.push_back(&change.entry->items[change.place]);
    if (statement.size() > statement_bytes)
      insert_some(pipeline, std::exchange(statement, {}), std::exchange(lines, {}));
  }
  if (!lines.empty()) insert_some(pipeline, std::move(statement), std::move(lines));
}

void Record::insert_some(sql::Pipeline& pipeline, std::string statement,
                         std::vector<Entry::Item*> lines) const {
  if (!primary_key_) {
    pipeline.add(std::move(statement));
  } else if (has_returning_) {
    // A trigger may skip a row, and then nothing says whose key is whose.
    pipeline.add(statement + " RETURNING " + primary_key_->selected(),
                 [this, lines = std::move(lines), keys = std::vector<RowKey>()](sql::Row row) mutable {
                   keys.push_back(primary_key_->read(row));
                   if (keys.size() != lines.size()) return;
                   for (std::size_t i = 0; i < keys.size(); ++i) {
                     if (primary_key_->is_exact(keys[i])) lines[i]->record_key = keys[i];
                   }
                 });
  } else {
    // InnoDB gives the rows of one INSERT ... VALUES consecutive numbers.
    pipeline.add(std::move(statement));
    pipeline.add("SELECT LAST_INSERT_ID(), @@auto_increment_increment",
                 [lines = std::move(lines)](sql::Row row) {
                   for (std::int64_t id = row.integer(0); Entry::Item * line : lines)
                     line->record_key = std::to_string(std::exchange(id, id + row.integer(1)));
                 });
  }
}

std::string Record::set_quantity(const Change& change) const {
  std::vector<std::string> assignments;
  for (const auto& value : values_.entries()) {
    if (value.placeholder == ":quantity")
      assignments.push_back(value.column.quoted + " = " +
                            values_.literal(value, {}, fill(change, change.to)));
  }
  return fmt::format("UPDATE {} SET {}", table_.quoted, fmt::join(assignments, ", "));
}

// What ends an UPDATE or a DELETE of the line's row. The values are asked beside the primary key, since a
// database may give a deleted row's key to another.
std::string Record::find_row(const Change& change) const {
  const Entry::Item& line = change.entry->items[change.place];
  const std::string condition = match(fill(change, change.from));
  if (!primary_key_ || line.record_key.empty())
    return find_likeliest(condition, line.added_at.value_or(change.entry->confirmed_at.value()));
  const auto literals = primary_key_->literals(line.record_key);
  return fmt::format(" WHERE {} AND {}", literals ? primary_key_->match(*literals) : "1 = 0", condition);
}

// The condition that a row has these values.
std::string Record::match(const sql::Template::Fill& values) const {
  std::vector<std::string> conditions;
  for (const auto& value : values_.entries()) {
    if (!values.contains(value.placeholder)) continue;
    const std::string literal = values_.literal(value, {}, values);
    conditions.push_back(value.column.quoted + (literal == "NULL" ? " IS " : " = ") + literal);
    // MySQL's usual collations would take another reservation's id for this one.
    if (value.placeholder == ":id" && !value.column.charset.empty()) {
      conditions.push_back(fmt::format("HEX(RTRIM(CONVERT({} USING utf8mb4))) = HEX(RTRIM({}))",
                                       value.column.quoted, literal));
    }
  }
  return fmt::to_string(fmt::join(conditions, " AND "));
}

// Where the row's key is not known, it is the one that looks most as it did when it was inserted. A row from
// days before the sale is never taken for it.
std::string Record::find_likeliest(std::string condition, Time inserted_at) const {
  using namespace std::chrono_literals;
  const auto first_if = [](const std::string& test) {
    return fmt::format("CASE WHEN {} THEN 0 ELSE 1 END", test);
  };
  std::vector<std::string> order{first_if(has_constants_)};
  condition += is_this_pools_;
  if (const auto* now = find(":now")) {
    const auto at = [&](Duration offset) { return values_.literal(*now, inserted_at + offset); };
    condition += fmt::format(" AND COALESCE({} >= {}, TRUE)", now->column.quoted, at(-48h));
    order.insert(order.begin(),
                 first_if(fmt::format("{} BETWEEN {} AND {}", now->column.quoted, at(-1s), at(1s))));
  }
  for (const std::string& column : first_key(dialect_, table_)) order.push_back(column + " DESC");
  const std::string first = fmt::format("WHERE {} ORDER BY {} LIMIT 1", condition, fmt::join(order, ", "));
  if (dialect_.engine() == sql::Engine::mysql) return ' ' + first;
  return fmt::format(" WHERE {1} AND ({2}) = (SELECT {2} FROM {0} {3})", table_.quoted, condition,
                     row_address(dialect_, table_), first);
}

void Record::select_units(sql::Pipeline& pipeline, std::vector<UserUnits> counts) const {
  if (counts.empty()) return;
  const auto has_group = [](const UserUnits& count) { return count.group.has_value(); };
  const bool by_group = has_group(counts.front());
  const auto others = std::ranges::stable_partition(
      counts, [&](const UserUnits& count) { return has_group(count) == by_group; });
  select_units(pipeline, {others.begin(), others.end()});
  counts.erase(others.begin(), others.end());

  std::vector<const sql::Template::Entry*> matched;
  std::vector<std::string> names{"hotrow_place"};
  std::string condition = "1 = 1";
  for (const auto& value : values_.entries()) {
    if (value.placeholder != ":user" && (by_group || !value.placeholder.starts_with(":key"))) continue;
    matched.push_back(&value);
    names.push_back(fmt::format("hotrow_value{}", matched.size()));
    condition += " AND " + sql::column_equals(dialect_, value.column, names.back());
  }
  if (by_group) {
    names.emplace_back("hotrow_group");
    condition += in_group();
  }
  sql::ValuesTable given(dialect_, names);
  for (std::size_t place = 0; const UserUnits& count : counts) {
    const auto values = fill(count.key, count.user);
    std::vector<std::string> literals{std::to_string(place++)};
    for (const auto* value : matched) literals.push_back(values_.literal(*value, {}, values));
    if (by_group) literals.push_back(codec_.text_literal(*across_, count.group));
    given.add(literals);
  }
  if (dialect_.engine() == sql::Engine::postgres) {
    pipeline.add("SELECT 1 WHERE " + sql::may_hide_rows(dialect_, table_, sql::Access::read), [](sql::Row) {
      throw sql::Failure(sql::Failure::Kind::invalid,
                         "row-level security may be hiding records that count for per_user");
    });
  }
  const auto* quantity = find(":quantity");
  given.prefer_lookups(pipeline);
  pipeline.add(given.select(names.front(), quantity ? quantity->column.quoted : "1", table_.quoted,
                            condition + is_this_pools_),
               [counts = std::move(counts)](sql::Row row) {
                 *counts.at(row.integer(0)).units += parse_units(row[1].value_or("1")).value_or(1).whole;
               });
}

}  // namespace hotrow::stock
