#pragma once

#include <functional>
#include <span>
#include <string>

#include "counter/like_rules.hpp"
#include "sql/connection.hpp"

namespace hotrow::counter {

// The statements on one counter's marks in SQL, and on the ids of its likes. Writes need the counter's
// sql::SourceLock. Methods that take a Connection block, and throw sql::Failure.
class MarkStore {
 public:
  // Whether some of the marks to insert may be there already, which costs PostgreSQL more.
  enum class Marks { all_new, may_exist };

  MarkStore(const sql::Dialect& dialect, const std::string& counter)
      : dialect_(dialect), name_(counter), counter_(dialect.text(counter)) {}

  // `on_found` gets those of `marks` that are stored.
  void select(sql::Pipeline& pipeline, std::span<const Mark> marks, std::function<void(Mark)> on_found) const;
  // With Marks::may_exist, a mark that is already stored is skipped. Otherwise it fails the statement.
  void insert(sql::Pipeline& pipeline, std::span<const Mark> marks, Marks which) const;
  // A mark that is not stored is ignored.
  void erase(sql::Pipeline& pipeline, std::span<const Mark> marks) const;
  // Whether the counter has any mark in SQL.
  bool has_marks(sql::Connection& connection) const;

  // `on_found` gets those of `ids` that have not expired.
  void select_ids(sql::Pipeline& pipeline, std::span<const std::string> ids,
                  std::function<void(std::string)> on_found) const;
  // Stores the ids, or renews them, so that they expire `keep_ids` after `now`.
  void insert_ids(sql::Pipeline& pipeline, std::span<const std::string> ids, Time now) const;
  // Deletes up to `limit` expired ids in a transaction of its own, and returns how many.
  std::size_t forget_ids(sql::Connection& connection, std::size_t limit) const;

 private:
  std::string with_ids(std::span<const std::string> ids) const;

  sql::Dialect dialect_;
  std::string name_;
  std::string counter_;  // as a literal
};

}  // namespace hotrow::counter
