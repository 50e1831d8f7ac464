#include "counter/record.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/assert.hpp"
#include "base/text.hpp"
#include "sql/key_columns.hpp"
#include "sql/values_table.hpp"

namespace hotrow::counter {
namespace {

using ValueEntry = sql::Template::Entry;

// They are joined by OR, and SQLite allows an expression a depth of 1,000.
constexpr std::size_t marks_per_delete = 250;

std::vector<std::string> placeholders_of_key(const sql::KeyedTable& counted) {
  std::vector<std::string> names;
  for (const sql::Column& column : counted.key_columns()) names.push_back(":key." + column.name);
  return names;
}

std::vector<std::string> with_user_and_key(std::vector<std::string> names) {
  names.insert(names.begin(), {":user", ":key"});
  return names;
}

const sql::Column& user_column(const sql::Template& values, const Setting& setting) {
  const auto user = std::ranges::find(values.entries(), ":user", &ValueEntry::placeholder);
  if (user == values.entries().end())
    setting.refuse("a row would not say whose mark it is", R"(give a column the value ":user")");
  return user->column;
}

bool has_column(std::span<const ValueEntry> values, const std::string& name) {
  return std::ranges::any_of(values, [&](const ValueEntry& value) { return value.column.name == name; });
}

// PostgreSQL cannot compare every type that we do not know.
bool is_comparable(const sql::Dialect& dialect, const sql::Column& column) {
  if (column.type == sql::Column::Type::json) return false;
  return column.type != sql::Column::Type::other || dialect.engine() != sql::Engine::postgres;
}

bool takes_only_integers(const sql::Column& column) {
  return column.type == sql::Column::Type::integer || column.type == sql::Column::Type::decimal;
}

// MySQL would take "kim" for the number 0, and PostgreSQL would fail the whole statement.
bool can_hold(const sql::Column& column, const std::string& text) {
  if (takes_only_integers(column))
    return parse_integer<std::int64_t>(text) || parse_integer<std::uint64_t>(text);
  return column.type != sql::Column::Type::uuid || canonical_uuid(text);
}

}  // namespace

Record::Record(sql::Connection& connection, const sql::Codec& codec, const sql::KeyedTable& counted,
               const Setting& setting, const CounterConfig::Record& config)
    : dialect_(connection.dialect()),
      shape_(counted.shape()),
      key_placeholders_(placeholders_of_key(counted)),
      table_(sql::require_table(connection, setting / "table", config.table)),
      values_(codec, table_, setting / "values", config.values, with_user_and_key(key_placeholders_)),
      users_(connection, table_, user_column(values_, setting / "values")) {
  if (table_.identity == counted.table().identity) {
    (setting / "table")
        .refuse("it is the table that holds the count", "name the table that has a row for each user's mark");
  }
  for (const ValueEntry& value : values_.entries()) {
    if (value.column.generated)
      (setting / "values" / value.column.name).refuse("the database generates this column", "leave it out");
    if (value.placeholder.empty()) {
      if (is_comparable(dialect_, value.column)) constants_.push_back(value);
    } else if (value.placeholder != ":now") {
      matched_.push_back(value);
    }
  }
  require_user_and_key(setting / "values");
  values_.require_complete(table_, setting / "values");
  bind_constants();
  require_readable(connection, setting);
}

void Record::require_user_and_key(const Setting& setting) const {
  const auto has = [&](const std::string& name) {
    return std::ranges::count(matched_, name, &ValueEntry::placeholder) > 0;
  };
  if (!has(":key") && !std::ranges::all_of(key_placeholders_, has)) {
    setting.refuse("a row would not say which key it marks",
                   key_placeholders_.size() == 1
                       ? R"(give a column the value ":key")"
                       : fmt::format("store each of {}", fmt::join(key_placeholders_, ", ")));
  }
  for (const ValueEntry& value : matched_) {
    const sql::Column& column = value.column;
    const bool takes_times = column.type == sql::Column::Type::instant ||
                             (column.type == sql::Column::Type::local_time && !column.is_date());
    if (is_comparable(dialect_, column) && column.type != sql::Column::Type::boolean && !takes_times)
      continue;
    (setting / column.name)
        .refuse(fmt::format(R"(marks cannot be found by a column of the type "{}")", column.declared),
                fmt::format(R"(store "{}" in an integer, text or a uuid)", value.placeholder));
  }
}

// Under UNIQUE (board, post, user), a row with another `flag` is no mark, and yet leaves no room for one.
void Record::bind_constants() {
  is_mark_ = has_values(constants_);
  std::vector<ValueEntry> fewest = constants_;
  for (const sql::UniqueKey& key : table_.unique_keys) {
    const auto is_known = [&](const std::string& name) {
      return has_column(matched_, name) || has_column(constants_, name);
    };
    if (!std::ranges::all_of(key.columns, is_known)) continue;
    std::vector<ValueEntry> within = constants_;
    std::erase_if(within, [&](const ValueEntry& constant) {
      return std::ranges::count(key.columns, constant.column.name) == 0;
    });
    if (within.size() < fewest.size()) fewest = std::move(within);
  }
  takes_place_ = has_values(fewest);
}

void Record::require_readable(sql::Connection& connection, const Setting& setting) const {
  std::string columns;
  for (const ValueEntry& value : matched_) columns += value.column.quoted + ", ";
  sql::Pipeline pipeline;
  pipeline.add(fmt::format("SELECT {}{} FROM {} WHERE 1 = 0", columns, is_mark_, table_.quoted));
  bool may_hide = false;
  if (dialect_.engine() == sql::Engine::postgres) {
    pipeline.add("SELECT " + sql::may_hide_rows(dialect_, table_, sql::Access::read),
                 [&](sql::Row row) { may_hide = row.truth(0); });
  }
  try {
    connection.run(std::move(pipeline));
  } catch (const sql::Failure& failure) {
    if (failure.kind() != sql::Failure::Kind::invalid && failure.kind() != sql::Failure::Kind::rejected)
      throw;
    setting.refuse(fmt::format("its marks cannot be read: {}", failure.what()),
                   "give each constant its column's type, and grant this user SELECT on the table");
  }
  if (!may_hide) return;
  (setting / "table")
      .refuse("row-level security may hide marks from this user", "give the user a policy with USING (true)");
}

bool Record::has_rows(sql::Connection& connection, const sql::Definition& definition) {
  if (!definition.contains("record.table")) return false;
  const auto table = sql::describe(connection, definition.at("record.table"));
  bool has_one = false;
  if (table) connection.run("SELECT 1 FROM " + table->quoted + " LIMIT 1", [&](sql::Row) { has_one = true; });
  return has_one;
}

sql::Definition Record::definition() const {
  std::vector<std::string> values;
  for (const auto* entries : {&matched_, &constants_}) {
    for (const ValueEntry& value : *entries)
      values.push_back(fmt::format("{} = {}", value.column.name, sql::to_text(value.value)));
  }
  std::ranges::sort(values);
  return {{"record.table", table_.identity}, {"record.values", fmt::to_string(fmt::join(values, ", "))}};
}

sql::Template::Fill Record::fill(const Mark& mark) const {
  sql::Template::Fill values{{":user", mark.user}, {":key", mark.key}};
  const std::vector<std::string> parts = shape_.split(mark.key);
  for (std::size_t i = 0; i < key_placeholders_.size(); ++i) values[key_placeholders_[i]] = parts.at(i);
  return values;
}

// The column that cannot hold the mark's user or key, if there is one.
const sql::Column* Record::find_misfit(const Mark& mark) const {
  const sql::Template::Fill values = fill(mark);
  for (const ValueEntry& value : matched_) {
    if (!can_hold(value.column, values.at(value.placeholder).value())) return &value.column;
  }
  return nullptr;
}

// One for each of `matched_`, of a mark that has no misfit. An integer past 63 bits is not quoted either,
// since MySQL would then compare it inexactly.
std::vector<std::string> Record::literals(const Mark& mark) const {
  const sql::Template::Fill values = fill(mark);
  std::vector<std::string> given;
  given.reserve(matched_.size());
  for (const ValueEntry& value : matched_) {
    const std::string& text = values.at(value.placeholder).value();
    HOTROW_ASSERT(can_hold(value.column, text));
    given.push_back(takes_only_integers(value.column) ? text : values_.literal(value, {}, values));
  }
  return given;
}

// The condition that `matched_` equal these expressions.
std::string Record::match(std::span<const std::string> given) const {
  std::string condition;
  for (std::size_t i = 0; i < matched_.size(); ++i)
    condition += (i == 0 ? "" : " AND ") + sql::column_equals(dialect_, matched_[i].column, given[i]);
  return condition;
}

std::string Record::has_values(std::span<const sql::Template::Entry> constants) const {
  std::string condition = "1 = 1";
  for (const ValueEntry& value : constants)
    condition += fmt::format(" AND {} = {}", value.column.quoted, values_.literal(value, {}));
  return condition;
}

void Record::select(sql::Pipeline& pipeline, std::span<const Mark> marks, FoundByMark& found) const {
  std::vector<std::string> names;
  names.reserve(matched_.size());
  for (std::size_t i = 0; i < matched_.size(); ++i) names.push_back(fmt::format("hotrow_value{}", i));
  const std::string condition = match(names) + " AND " + takes_place_;
  names.emplace_back("hotrow_place");
  sql::ValuesTable given(dialect_, names);
  std::vector<Mark> asked;
  for (const Mark& mark : marks) {
    if (find_misfit(mark)) {
      found[mark].is_blocked = true;
      continue;
    }
    std::vector<std::string> row = literals(mark);
    row.push_back(std::to_string(asked.size()));
    given.add(row);
    asked.push_back(mark);
  }
  if (given.empty()) return;
  if (dialect_.engine() == sql::Engine::postgres) {
    pipeline.add("SELECT 1 WHERE " + sql::may_hide_rows(dialect_, table_, sql::Access::read), [](sql::Row) {
      throw sql::Failure(sql::Failure::Kind::invalid, "row-level security may be hiding marks");
    });
  }
  given.prefer_lookups(pipeline);
  pipeline.add(given.select(names.back(), is_mark_, table_.quoted, condition),
               [&found, asked = std::move(asked)](sql::Row row) {
                 Found& rows = found[asked.at(row.integer(0))];
                 if (row.truth(1)) {
                   ++rows.marks;
                 } else {
                   rows.is_blocked = true;
                 }
               });
}

std::string Record::explain_block(const Mark& mark) const {
  if (const sql::Column* column = find_misfit(mark)) {
    return fmt::format(R"(column "{}" of "{}" takes only {})", column->name, table_.name,
                       takes_only_integers(*column) ? "an integer" : "a uuid");
  }
  return fmt::format(R"(table "{}" has a row of another kind for this user and key)", table_.name);
}

void Record::erase(sql::Connection& connection, std::span<const Mark> marks, const FoundByMark& found) const {
  while (!marks.empty()) {
    const auto some = marks.first(std::min(marks.size(), marks_per_delete));
    std::vector<std::string> conditions;
    std::int64_t expected = 0;
    for (const Mark& mark : some) {
      conditions.push_back(match(literals(mark)));
      expected += found.at(mark).marks;
    }
    sql::Pipeline writes;
    writes.add(fmt::format("DELETE FROM {} WHERE {} AND (({}))", table_.quoted, is_mark_,
                           fmt::join(conditions, ") OR (")));
    connection.write(std::move(writes));
    if (connection.affected_rows() != expected) {
      throw sql::Failure(sql::Failure::Kind::rejected,
                         fmt::format(R"(the mark's row in "{}" was not deleted)", table_.name));
    }
    marks = marks.subspan(some.size());
  }
}

// A row that a trigger has skipped, or that a column has cut short, would let its user count again.
void Record::insert(sql::Connection& connection, std::span<const Mark> marks, Time now) const {
  if (marks.empty()) return;
  std::vector<std::string> cells;
  for (const ValueEntry& value : values_.entries()) cells.push_back(value.column.quoted);
  sql::Insert insert(fmt::format("{} ({})", table_.quoted, fmt::join(cells, ", ")));
  for (const Mark& mark : marks) {
    const sql::Template::Fill values = fill(mark);
    cells.clear();
    for (const ValueEntry& value : values_.entries()) cells.push_back(values_.literal(value, now, values));
    insert.row(fmt::to_string(fmt::join(cells, ",")));
  }
  FoundByMark stored;
  sql::Pipeline writes;
  insert.add_to(writes);
  select(writes, marks, stored);
  connection.write(std::move(writes));
  if (std::ranges::all_of(marks, [&](const Mark& mark) { return stored[mark].marks == 1; })) return;
  throw sql::Failure(
      sql::Failure::Kind::rejected,
      fmt::format(R"(table "{}" has not stored the mark as one row with the values given)", table_.name));
}

}  // namespace hotrow::counter
