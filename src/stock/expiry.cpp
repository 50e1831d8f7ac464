#include "stock/expiry.hpp"

#include <algorithm>
#include <tuple>

#include "base/log.hpp"
#include "sql/database.hpp"

namespace hotrow::stock {
namespace {

constexpr Duration expiry_interval{500};
constexpr Duration expiry_lease{2000};
constexpr Duration stuck_hold_pause{10'000};

bool is_transient(Code code) {
  return code == Code::unavailable || code == Code::overloaded || code == Code::outcome_unknown;
}

}  // namespace

Expiry::Expiry(Context context, const Binding& binding, Changes& changes)
    : context_(context),
      pool_(binding.name),
      source_(binding.source),
      store_(context.database->dialect(), binding.name),
      changes_(changes),
      ticker_(context.loop, expiry_interval,
              context.background.reported({source_, "expiry"}, [this] { return finish_due_holds(); })) {}

// It does not wait for the answers, since a hold's row may be locked for long. It fails for as long as a hold
// that could not be finished is still due.
Call<void> Expiry::finish_due_holds() {
  release_stuck_holds();
  std::map<std::string, Error> no_longer_due = std::exchange(failures_, {});
  bool needs_lease = false;
  for (std::optional<DueHolds::Position> next{std::in_place}; next && !ticker_.is_closing();) {
    DueHolds due = (co_await read_next(*next)).value();
    next = std::move(due.next);
    needs_lease = needs_lease || next;
    if (due.lease != 0 && due.lease != lease_) break;
    if (needs_lease) {
      const bool has_lease = (co_await keep_lease()).value();
      if (!has_lease) break;
    }
    for (const std::string& id : due.ids) {
      failures_.insert(no_longer_due.extract(id));
      finish(id);
    }
    std::ignore = co_await changes_.until_started(commit::Lane::background);
  }
  if (!failures_.empty()) co_return failures_.begin()->second;
  co_return done;
}

Call<void> Expiry::catch_up(Deadline deadline) {
  co_await context_.loop.enter();
  while (Clock::now() < deadline) {
    const DueHolds::Position first;
    const DueHolds due = (co_await read_next(first)).value();
    if (due.ids.empty()) co_return done;
    for (const std::string& id : due.ids) finish(id);
    std::ignore = co_await context_.loop.sleep(Duration(5));
  }
  co_return Error(Code::unavailable, source_ + " still has holds that are due");
}

// Each stuck hold costs its batch a search, so they come back one at a time, and faster while none fails.
void Expiry::release_stuck_holds() {
  std::size_t released = 0;
  for (; released < stuck_at_once_ && !stuck_.empty() && stuck_.front().first <= Clock::now(); ++released) {
    submitted_.erase(stuck_.front().second);
    stuck_.pop_front();
  }
  stuck_at_once_ = std::clamp<std::size_t>(2 * released, 1, commit::batch_limit.rows);
}

Call<DueHolds> Expiry::read_next(DueHolds::Position after) {
  return context_.database->run(
      context_.deadline(),
      [this, after = std::move(after)](sql::Connection& connection) {
        return Result<DueHolds>(store_.due_holds(connection, source_, after, commit::batch_limit.rows));
      },
      {.source = source_});
}

// The lease is never given back. It runs out soon after the last renewal.
Call<bool> Expiry::keep_lease() {
  if (Clock::now() < renew_lease_at_) co_return true;
  const auto renew = [this, old = lease_](sql::Connection& connection) {
    return Result<std::int64_t>(store_.lease_expiry(connection, source_, old, expiry_lease));
  };
  const sql::Workload workload{.source = source_};
  lease_ = (co_await context_.database->run(context_.deadline(), renew, workload)).value();
  if (lease_ != 0) renew_lease_at_ = Clock::now() + expiry_lease / 4;
  co_return lease_ != 0;
}

void Expiry::finish(const std::string& id) {
  if (!submitted_.insert(id).second) return;
  changes_
      .submit({.kind = Request::Kind::finish, .pool = pool_, .id = id}, context_.deadline(),
              commit::Lane::background)
      .then([this, id](const Result<Reservation>& result) {
        if (!result) failures_[id] = result.error();
        if (result || is_transient(result.error().code)) return void(submitted_.erase(id));
        stuck_at_once_ = 1;
        stuck_.emplace_back(Clock::now() + stuck_hold_pause, id);
        log::warn("{}: cannot finish the hold \"{}\": {}", source_, id, result.error().detail);
      });
}

}  // namespace hotrow::stock
