#include "counter/mark_store.hpp"

#include <map>
#include <vector>

#include <fmt/core.h>

#include "base/time.hpp"
#include "sql/bulk_insert.hpp"
#include "sql/values_table.hpp"

namespace hotrow::counter {

void MarkStore::select(sql::Pipeline& pipeline, std::span<const Mark> marks,
                       std::function<void(Mark)> on_found) const {
  sql::ValuesTable given(dialect_, {"asked_user", "asked_row"});
  for (const Mark& mark : marks) given.add({dialect_.text(mark.user), dialect_.text(mark.key)});
  if (given.empty()) return;
  given.prefer_lookups(pipeline);
  pipeline.add(given.look_up("asked_user", "row_key", dialect_.own("counter_mark"),
                             "user_id = asked_user AND row_key = asked_row AND counter = " + counter_),
               [on_found = std::move(on_found)](sql::Row row) { on_found({row.text(0), row.text(1)}); });
}

void MarkStore::insert(sql::Pipeline& pipeline, std::span<const Mark> marks, Marks which) const {
  sql::BulkInsert insert(
      dialect_, dialect_.own("counter_mark") + " (user_id, row_key, counter)",
      which == Marks::may_exist ? dialect_.on_conflict("user_id, row_key, counter", "") : "");
  for (const Mark& mark : marks) insert.row({mark.user, mark.key, name_});
  insert.add_to(pipeline);
}

void MarkStore::erase(sql::Pipeline& pipeline, std::span<const Mark> marks) const {
  std::map<std::string_view, std::vector<std::string>> users_by_row;
  for (const Mark& mark : marks) users_by_row[mark.key].push_back(mark.user);
  for (const auto& [key, users] : users_by_row) {
    pipeline.add(fmt::format("DELETE FROM {} WHERE user_id IN ({}) AND row_key = {} AND counter = {}",
                             dialect_.own("counter_mark"), dialect_.texts(users), dialect_.text(key),
                             counter_));
  }
}

bool MarkStore::has_marks(sql::Connection& connection) const {
  bool has_one = false;
  connection.run(
      fmt::format("SELECT 1 FROM {} WHERE counter = {} LIMIT 1", dialect_.own("counter_mark"), counter_),
      [&](sql::Row) { has_one = true; });
  return has_one;
}

std::string MarkStore::with_ids(std::span<const std::string> ids) const {
  return fmt::format("{} WHERE id IN ({}) AND counter = {}", dialect_.own("counter_add"), dialect_.texts(ids),
                     counter_);
}

// The expiry is not in the condition, where it could lead the database to the wrong index.
void MarkStore::select_ids(sql::Pipeline& pipeline, std::span<const std::string> ids,
                           std::function<void(std::string)> on_found) const {
  if (ids.empty()) return;
  pipeline.add(fmt::format("SELECT id, expires_ms > {} FROM {}", dialect_.now_ms(), with_ids(ids)),
               [on_found = std::move(on_found)](sql::Row row) {
                 if (row.truth(1)) on_found(row.text(0));
               });
}

void MarkStore::insert_ids(sql::Pipeline& pipeline, std::span<const std::string> ids, Time now) const {
  sql::BulkInsert insert(dialect_, dialect_.own("counter_add") + " (id, counter, expires_ms)",
                         dialect_.on_conflict("id, counter", "expires_ms"));
  for (const std::string& id : ids) insert.row({id, name_, to_ms(now + keep_ids)});
  insert.add_to(pipeline);
}

// A plain read comes first, so that an idle counter begins no transaction.
std::size_t MarkStore::forget_ids(sql::Connection& connection, std::size_t limit) const {
  const std::string has_expired = fmt::format("expires_ms <= {}", dialect_.now_ms());
  std::vector<std::string> ids;
  connection.run(fmt::format("SELECT id FROM {} WHERE {} AND counter = {} LIMIT {}",
                             dialect_.own("counter_add"), has_expired, counter_, limit),
                 [&](sql::Row row) { ids.push_back(row.text(0)); });
  if (ids.empty()) return 0;
  connection.begin();
  connection.run(fmt::format("DELETE FROM {} AND {}", with_ids(ids), has_expired));
  connection.commit();
  return ids.size();
}

}  // namespace hotrow::counter
