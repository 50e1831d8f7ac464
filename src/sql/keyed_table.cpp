#include "sql/keyed_table.hpp"

#include <algorithm>
#include <memory>
#include <set>

#include <fmt/format.h>

#include "sql/table.hpp"
#include "sql/values_table.hpp"

// Both statements join the table to `hotrow_given`, a list of literals. Its columns have names that no
// user's column has, so that a configured condition can name those without a table.

namespace hotrow::sql {
namespace {

// The index that proves `key` unique, if there is one.
const UniqueKey* find_within(const std::vector<UniqueKey>& indexes, const KeyColumns& key) {
  const auto found = std::ranges::find_if(indexes, [&](const UniqueKey& index) {
    return std::ranges::all_of(index.columns, std::bind_front(&KeyColumns::contains, &key));
  });
  return found == indexes.end() ? nullptr : &*found;
}

// An index under which `key` is unique among some rows: a partial one, or one such as (sku, is_live).
const UniqueKey* find_conditional(const Table& table, const KeyColumns& key) {
  if (const UniqueKey* partial = find_within(table.partial_keys, key)) return partial;
  const auto found = std::ranges::find_if(table.unique_keys, [&](const UniqueKey& index) {
    const auto other = std::ranges::find_if_not(index.columns, std::bind_front(&KeyColumns::contains, &key));
    return other - index.columns.begin() == std::ssize(key.columns());
  });
  return found == table.unique_keys.end() ? nullptr : &*found;
}

// On PostgreSQL and SQLite a trigger or a policy can skip a row in silence. That must fail before COMMIT.
void add_complete_update(Pipeline& pipeline, const Dialect& dialect, std::size_t rows, std::string update) {
  constexpr auto skipped = "a trigger or a policy skipped the update";
  if (dialect.engine() == Engine::postgres) {
    pipeline.add(
        fmt::format("WITH changed AS ({} RETURNING 1) "
                    "SELECT CAST(CASE COUNT(*) WHEN {} THEN '0' ELSE '{}' END AS INTEGER) FROM changed",
                    update, rows, skipped));
    return;
  }
  // SQLite's readers run between its statements.
  pipeline.add(std::move(update)).add(fmt::format("SELECT 1 WHERE changes() <> {}", rows), [](Row) {
    throw Failure(Failure::Kind::rejected, skipped);
  });
}

std::string given_name(char kind, std::size_t index) { return fmt::format("hotrow_{}{}", kind, index); }

std::vector<std::string> given_names(std::size_t keys, std::size_t numbers, std::size_t texts) {
  std::vector<std::string> names;
  for (const auto& [kind, count] : {std::pair('k', keys), std::pair('n', numbers), std::pair('t', texts)}) {
    for (std::size_t i = 0; i < count; ++i) names.push_back(given_name(kind, i));
  }
  return names;
}

}  // namespace

KeyedTable::KeyedTable(Connection& connection, const Setting& section, const std::string& table,
                       const std::vector<std::string>& key, const std::string& where)
    : dialect_(connection.dialect()),
      table_(require_table(connection, section / "table", table)),
      where_(where.empty() ? "1 = 1" : "(" + where + "\n)"),
      key_(dialect_, table_, section / "key", key) {
  if (const UniqueKey* unique = find_within(table_.unique_keys, key_)) {
    by_key_ = lookup_through(unique, key_);
    return;
  }
  primary_key_ = KeyColumns::primary_key(dialect_, table_);
  if (where.empty() || !primary_key_) {
    (section / "key")
        .refuse(fmt::format("the key is not unique in table \"{}\"", table_.name),
                table_.partial_keys.empty()
                    ? "use the primary key, add a unique index on the key's columns, or give a pool or a "
                      "workflow a `where` under which the key is unique"
                    : "use the primary key, or give a pool or a workflow its partial index's condition as "
                      "`where`");
  }
  by_key_ = lookup_through(find_conditional(table_, key_), key_);
  by_key_.match += " AND " + where_;
  by_primary_key_ = lookup_through(find_within(table_.unique_keys, *primary_key_), *primary_key_);
}

KeyedTable::Lookup KeyedTable::lookup_through(const UniqueKey* index, const KeyColumns& columns) const {
  Lookup lookup{.joined_as = table_.quoted,
                .match = columns.match(given_names(columns.columns().size(), 0, 0))};
  // MySQL would scan a small table, and so meet the locks on rows that nobody asked for.
  if (dialect_.engine() == Engine::mysql && index)
    lookup.hint = fmt::format(" FORCE INDEX ({})", dialect_.name(index->index));
  lookup.joined_as += lookup.hint;
  return lookup;
}

Definition KeyedTable::definition() const {
  return {{"table", table_.identity},
          {"schema", dialect_.own_schema().empty() ? "" : table_.schema},
          {"key", key_.names()},
          {"primary key", primary_key_ ? primary_key_->names() : ""}};
}

void KeyedTable::select(Pipeline& pipeline, std::span<const RowKey> keys, std::string_view expressions,
                        Lock lock, OnMatch on_match) const {
  ValuesTable by_key(dialect_, given_names(key_.columns().size(), 1, 0));
  ValuesTable by_primary_key(dialect_, given_names(row_columns().columns().size(), 1, 0));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto primary = primary_key_ ? primary_key_within(keys[i]) : std::nullopt;
    if (auto literals = primary ? primary_key_->literals(*primary) : key_.literals(key_within(keys[i]))) {
      literals->push_back(std::to_string(i));
      (primary ? by_primary_key : by_key).add(*literals);
    }
  }
  const std::string selected = with_own_key(expressions);
  const OnRow on_row = row_reader(std::move(on_match), true);
  for (const auto& [given, lookup] :
       {std::pair(&by_key, &by_key_), std::pair(&by_primary_key, &by_primary_key_)}) {
    if (given->empty()) continue;
    given->prefer_lookups(pipeline);
    pipeline.add(given->select(number(0), selected, lookup->joined_as, lookup->match) + locking(lock),
                 on_row);
  }
}

void KeyedTable::select_where(Pipeline& pipeline, std::string_view rest, std::string_view expressions,
                              Lock lock, OnMatch on_match) const {
  pipeline.add(fmt::format("SELECT 0, {} FROM {} WHERE {} AND {}{}", with_own_key(expressions), table_.quoted,
                           where_ + has_key(), rest, locking(lock)),
               row_reader(std::move(on_match), false));
}

std::string KeyedTable::select_as_t(std::span<const RowKey> own_keys, std::size_t first,
                                    std::string_view expression) const {
  ValuesTable given(dialect_, given_names(row_columns().columns().size(), 1, 0));
  for (const RowKey& own_key : own_keys) {
    std::vector<std::string> literals = row_literals(own_key);
    literals.push_back(std::to_string(first++));
    given.add(literals);
  }
  const Lookup& lookup = primary_key_ ? by_primary_key_ : by_key_;
  return given.select(number(0), expression, table_.quoted + " t" + lookup.hint, lookup.match);
}

std::string KeyedTable::holds_as_t(std::string_view condition) const {
  std::string same_row;
  for (const Column& column : row_columns().columns())
    same_row += fmt::format("t.{0} = {1}.{0} AND ", column.quoted, dialect_.name(table_.name));
  return fmt::format("EXISTS (SELECT 1 FROM {} t WHERE {}{})", table_.quoted, same_row, condition);
}

std::string KeyedTable::some_rows(std::size_t count) const {
  return fmt::format("(SELECT * FROM {} WHERE {} LIMIT {})", table_.quoted, where_, count);
}

std::vector<std::string> KeyedTable::key_literals(const RowKey& own_key) const {
  return key_.literals(key_within(own_key)).value();
}

std::vector<std::string> KeyedTable::row_literals(const RowKey& own_key) const {
  return row_columns().literals(primary_key_ ? primary_key_within(own_key).value() : own_key).value();
}

// Conditions, each after an AND.
std::string KeyedTable::has_key() const {
  std::string conditions;
  for (const Column& column : key_.columns()) conditions += fmt::format(" AND {} IS NOT NULL", column.quoted);
  return conditions;
}

std::string KeyedTable::with_own_key(std::string_view expressions) const {
  return fmt::format("{}{}, {}", key_.selected(), primary_key_ ? ", " + primary_key_->selected() : "",
                     expressions);
}

std::string KeyedTable::locking(Lock lock) const {
  std::string clause = dialect_.lock(lock);
  if (dialect_.engine() == Engine::postgres && lock != Lock::none)
    clause.insert(clause.find("UPDATE") + 6, " OF " + dialect_.name(table_.name));
  return clause;
}

OnRow KeyedTable::row_reader(OnMatch on_match, bool by_key) const {
  const auto matched = primary_key_ ? std::make_shared<std::set<std::size_t>>() : nullptr;
  return [this, matched, by_key, on_match = std::move(on_match)](Row row) {
    const auto index = static_cast<std::size_t>(row.integer(0));
    RowKey key = key_.read(row.from(1));
    const Row rest = row.from(1 + key_.columns().size());
    if (!primary_key_) return on_match(index, std::move(key), rest);
    if (by_key && !matched->insert(index).second)
      throw Failure(Failure::Kind::rejected, "more than one row that meets `where` has the key " + key);
    on_match(index, with_primary_key(key, primary_key_->read(rest)),
             rest.from(primary_key_->columns().size()));
  };
}

void KeyedTable::select_hides_rows(Pipeline& pipeline, bool& may_hide) const {
  if (dialect_.engine() != Engine::postgres) return;
  pipeline.add("SELECT " + may_hide_rows(dialect_, table_, Access::read),
               [&may_hide](Row row) { may_hide = row.truth(0); });
}

std::vector<RowKey> KeyedTable::first_keys(Connection& connection, std::size_t limit) const {
  std::string order;
  for (const Column& column : key_.columns()) {
    const std::string name = table_.quoted + '.' + dialect_.name(column.name);
    order += (order.empty() ? "" : ", ") + name;
  }
  std::vector<RowKey> keys;
  connection.run(fmt::format("SELECT {} FROM {} WHERE {} ORDER BY {} LIMIT {}", key_.selected(),
                             table_.quoted, (primary_key_ ? where_ : "1 = 1") + has_key(), order, limit),
                 [&](Row row) { keys.push_back(key_.read(row)); });
  return keys;
}

std::string KeyedTable::wait_for(const RowKey& key) const {
  Pipeline pipeline;
  select(pipeline, std::span(&key, 1), "1", Lock::wait, {});
  return std::move(pipeline.statements.at(0).text);
}

void KeyedTable::update(Pipeline& pipeline, std::span<const Change> changes,
                        std::string_view assignments) const {
  if (changes.empty()) return;
  // SQLite works out every row's new values first, and would overwrite what a trigger does to a later row.
  if (dialect_.engine() == Engine::sqlite && table_.has_triggers && changes.size() > 1) {
    for (const Change& change : changes) update(pipeline, {&change, 1}, assignments);
    return;
  }
  ValuesTable given(dialect_, given_names(row_columns().columns().size(), changes.front().numbers.size(),
                                          changes.front().texts.size()));
  for (const Change& change : changes) {
    auto literals = row_literals(change.row_key);
    for (const std::int64_t number : change.numbers) literals.push_back(std::to_string(number));
    for (const auto& text : change.texts) literals.push_back(text ? dialect_.text(*text) : "NULL");
    given.add(literals);
  }
  const Lookup& lookup = primary_key_ ? by_primary_key_ : by_key_;
  std::string update = given.update(lookup.joined_as, assignments, lookup.match);
  if (dialect_.engine() == Engine::mysql) return void(pipeline.add(std::move(update)));
  add_complete_update(pipeline, dialect_, changes.size(), std::move(update));
}

std::string KeyedTable::number(std::size_t index) { return given_name('n', index); }

std::string KeyedTable::text(std::size_t index, const Column& target) const {
  if (dialect_.engine() != Engine::postgres) return given_name('t', index);
  return fmt::format("CAST({} AS {})", given_name('t', index), target.declared);
}

}  // namespace hotrow::sql
