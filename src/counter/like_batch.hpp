#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/limits.hpp"
#include "commit/row_loader.hpp"
#include "commit/verdict.hpp"
#include "counter/binding.hpp"
#include "counter/mark_store.hpp"
#include "counter/record.hpp"
#include "counter/store.hpp"
#include "hotrow/counter.hpp"
#include "sql/text_equality.hpp"

namespace hotrow::counter {

// An add whose mark is kept in SQL.
struct Like {
  Weight weight() const { return increment.weight(); }

  Key key;  // as the caller gave it
  Increment increment;
};

// One transaction of likes: load, decide each in memory, save. Loading takes one round trip, and two more at
// most for rows that are locked, missing or spelled otherwise. It blocks, and throws sql::Failure.
class LikeBatch {
 public:
  LikeBatch(sql::Connection& connection, const Binding& binding);

  // Locks the counter, and then the rows that nobody else has locked.
  void load(std::span<const Like* const> likes);
  // Decides in memory. A like whose row another transaction has locked is postponed.
  commit::Verdict<Added> decide(const Like& like);
  // Creates the missing rows and writes the record table at once, and adds all other writes to `pipeline`.
  void save(sql::Pipeline& pipeline);

 private:
  // The rows that this batch has created, as they spell their keys, by the keys that were asked for.
  using Created = std::map<RowKey, RowKey>;

  void select_rows(sql::Pipeline& pipeline, std::span<const RowKey> keys, sql::Lock lock,
                   commit::RowLoader<LikedRow>::OnRow on_row) const;
  void select_marks(sql::Pipeline& pipeline, std::span<const Like* const> likes);
  void select_ids(sql::Pipeline& pipeline, std::span<const Like* const> likes);
  void select_user_keys(sql::Pipeline& pipeline, std::span<const Like* const> likes);
  bool claim_spelling(const Mark& mark);
  Created create_rows();
  void save_counts(sql::Pipeline& pipeline, const Created& created) const;
  void save_marks(sql::Pipeline& pipeline, const Created& created) const;
  void save_drops(sql::Pipeline& pipeline) const;

  sql::Connection& connection_;
  const Binding& binding_;
  const CounterStore counter_store_;
  const MarkStore store_;
  Time now_;
  LikeState state_;
  DeferredCounts deferred_before_;

  // The rest is for a counter with a record.
  Record::FoundByMark recorded_;
  sql::TextEquality::Keys user_keys_;
  // The spelling of a user that this batch decides for a row, by the user's key. None once it decides no
  // more.
  std::map<Mark, std::optional<std::string>> spellings_;
};

}  // namespace hotrow::counter
