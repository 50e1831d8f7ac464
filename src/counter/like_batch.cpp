#include "counter/like_batch.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "counter/store.hpp"
#include "search/backlog.hpp"

namespace hotrow::counter {
namespace {

const RowKey& key_after_creation(const std::map<RowKey, RowKey>& created, const RowKey& key) {
  const auto own = created.find(key);
  return own == created.end() ? key : own->second;
}

}  // namespace

LikeBatch::LikeBatch(sql::Connection& connection, const Binding& binding)
    : connection_(connection),
      binding_(binding),
      counter_store_(connection.dialect(), binding.name()),
      store_(connection.dialect(), binding.name()),
      state_{.floor = binding.config().floor} {}

// Marks are first read for the keys as they were asked for, which is nearly always how the rows have them.
void LikeBatch::load(std::span<const Like* const> likes) {
  std::vector<RowKey> keys;
  for (const Like* like : likes) keys.push_back(like->increment.key);
  commit::RowLoader<LikedRow> rows(state_.rows, std::bind_front(&LikeBatch::select_rows, this));
  sql::SourceLock lock(connection_.dialect(), binding_.defined());
  sql::Pipeline pipeline;
  lock.lock(pipeline);
  rows.lock(pipeline, keys);
  select_marks(pipeline, likes);
  select_ids(pipeline, likes);
  select_user_keys(pipeline, likes);
  connection_.run(std::exchange(pipeline, {}));
  now_ = lock.now();

  rows.read_unlocked(pipeline);
  select_marks(pipeline, likes);
  connection_.run(std::move(pipeline));
  for (const RowKey& key : rows.missing()) {
    if (binding_.can_create(key)) state_.rows.add(key, key, {.is_missing = true});
  }
  for (const auto& [mark, found] : recorded_)
    state_.marks[mark] = {.before = found.marks > 0, .now = found.marks > 0, .is_blocked = found.is_blocked};
  state_.deferred = deferred_before_;
}

void LikeBatch::select_rows(sql::Pipeline& pipeline, std::span<const RowKey> keys, sql::Lock lock,
                            commit::RowLoader<LikedRow>::OnRow on_row) const {
  binding_.select(pipeline, keys, lock, [on_row = std::move(on_row)](std::size_t index, const Due::Row& row) {
    on_row(index, row.key, {.stored = row.stored});
  });
}

// Those that have not been read yet, and with them the deferred counts that an unlike may need.
void LikeBatch::select_marks(sql::Pipeline& pipeline, std::span<const Like* const> likes) {
  std::vector<Mark> marks;
  std::set<RowKey> unliked;
  for (const Like* like : likes) {
    Mark mark{like->increment.user, state_.rows.own_key(like->increment.key)};
    if (state_.floor && like->increment.amount < 0) unliked.insert(mark.key);
    if (state_.marks.try_emplace(mark).second) marks.push_back(std::move(mark));
  }
  if (marks.empty()) return;
  if (binding_.record()) {
    binding_.record()->select(pipeline, marks, recorded_);
  } else {
    store_.select(pipeline, marks,
                  [this](const Mark& mark) { state_.marks[mark] = {.before = true, .now = true}; });
  }
  counter_store_.read_deferred(pipeline, std::vector(unliked.begin(), unliked.end()), deferred_before_);
}

void LikeBatch::select_ids(sql::Pipeline& pipeline, std::span<const Like* const> likes) {
  std::vector<std::string> ids;
  for (const Like* like : likes) {
    if (!like->increment.id.empty()) ids.push_back(like->increment.id);
  }
  store_.select_ids(pipeline, ids, [this](std::string id) { state_.used_ids.insert(std::move(id)); });
}

void LikeBatch::select_user_keys(sql::Pipeline& pipeline, std::span<const Like* const> likes) {
  if (!binding_.record()) return;
  std::vector<std::string> users;
  users.reserve(likes.size());
  for (const Like* like : likes) users.push_back(like->increment.user);
  binding_.record()->users().select_keys(pipeline, users, user_keys_);
}

// "Kim" and "kim" may be one user to the record table, and two in memory. So the second spelling waits for
// the next batch, where the database compares it, and that user's later likes of the row wait behind it.
bool LikeBatch::claim_spelling(const Mark& mark) {
  auto& spelling = spellings_.try_emplace({user_keys_.at(mark.user), mark.key}, mark.user).first->second;
  if (spelling != mark.user) spelling.reset();
  return spelling.has_value();
}

commit::Verdict<Added> LikeBatch::decide(const Like& like) {
  const auto mark = [&] { return Mark{like.increment.user, state_.rows.own_key(like.increment.key)}; };
  if (binding_.record() && !claim_spelling(mark())) return commit::Postponed();
  switch (decide_like(state_, like.increment)) {
    case LikeVerdict::counted: return Result<Added>(Added{.counted = true});
    case LikeVerdict::repeat: return Result<Added>(Added{.counted = false});
    case LikeVerdict::no_row: return Result<Added>(unknown_keys({like.key}));
    case LikeVerdict::blocked:
      return Result<Added>(Error(Code::rejected, binding_.record()->explain_block(mark())));
    case LikeVerdict::overflow: return Result<Added>(Error(Code::rejected, column_overflows));
    case LikeVerdict::row_is_locked:
      return commit::Postponed::for_row(binding_.defined().name, state_.rows.own_key(like.increment.key));
    case LikeVerdict::next_batch: break;
  }
  return commit::Postponed();
}

void LikeBatch::save(sql::Pipeline& pipeline) {
  const Created created = create_rows();
  save_counts(pipeline, created);
  save_marks(pipeline, created);
  store_.insert_ids(pipeline, state_.new_ids, now_);
  counter_store_.write_deferred(pipeline, deferred_before_, state_.deferred);
  save_drops(pipeline);
}

// They are logged when the last statement has run, so a batch that is rejected and halved logs none.
void LikeBatch::save_drops(sql::Pipeline& pipeline) const {
  if (state_.drops.empty()) return;
  counter_store_.count_drops(pipeline, state_.drops.size());
  std::vector<Plan::Drop> by_row;
  for (const Plan::Drop& drop : state_.drops) {
    const auto same = std::ranges::find(by_row, drop.key, &Plan::Drop::key);
    if (same == by_row.end()) {
      by_row.push_back(drop);
    } else {
      same->amount += drop.amount;
    }
  }
  pipeline.add("SELECT 1", [name = binding_.name(), by_row](sql::Row) { report(name, by_row, {}); });
}

// Two spellings of one new row break its unique key, so the batch is halved and the second finds the row.
LikeBatch::Created LikeBatch::create_rows() {
  std::vector<Plan::Write> inserts;
  for (const auto& [key, row] : state_.rows.all()) {
    if (row.is_missing && !row.values.empty()) inserts.push_back({key, row.values[0]});
  }
  Created created = binding_.create(connection_, inserts, now_);
  if (created.size() < inserts.size()) throw sql::Failure(sql::Failure::Kind::rejected, created_otherwise);
  return created;
}

void LikeBatch::save_counts(sql::Pipeline& pipeline, const Created& created) const {
  std::vector<std::vector<Plan::Write>> updates;  // each names a row once
  std::vector<RowKey> counted;
  for (const auto& [key, row] : state_.rows.all()) {
    if (row.values.empty()) continue;
    counted.push_back(key_after_creation(created, key));
    const auto changes = changes_through(created.contains(key) ? row.values[0] : row.stored, row.values);
    updates.resize(std::max(updates.size(), changes.size()));
    for (std::size_t i = 0; i < changes.size(); ++i) updates[i].push_back({counted.back(), changes[i]});
  }
  for (const auto& writes : updates) binding_.update(pipeline, writes);
  if (binding_.config().search)
    search::Backlog(connection_.dialect(), binding_.name()).mark(pipeline, counted);
}

// A new row may spell its key otherwise than it was asked for, and no marks were read under that spelling.
void LikeBatch::save_marks(sql::Pipeline& pipeline, const Created& created) const {
  std::vector<Mark> added;
  std::vector<Mark> removed;
  for (const auto& [mark, marked] : state_.marks) {
    if (marked.now && !marked.before) added.push_back({mark.user, key_after_creation(created, mark.key)});
    if (marked.before && !marked.now) removed.push_back(mark);
  }
  if (const auto& record = binding_.record()) {
    record->erase(connection_, removed, recorded_);
    record->insert(connection_, added, now_);
    // A batch that leaves no statement is rolled back, and a new row or the floor may leave no UPDATE.
    if (pipeline.statements.empty() && !(added.empty() && removed.empty())) pipeline.add("SELECT 1");
    return;
  }
  store_.erase(pipeline, removed);
  store_.insert(pipeline, added, created.empty() ? MarkStore::Marks::all_new : MarkStore::Marks::may_exist);
}

}  // namespace hotrow::counter
