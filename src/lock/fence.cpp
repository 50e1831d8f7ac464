#include "lock/fence.hpp"

#include <chrono>
#include <optional>
#include <stop_token>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "lock/session.hpp"
#include "sql/database.hpp"

namespace hotrow::lock {
namespace {

// One more than the depth of the call whose body this thread is running, or 0.
thread_local int nesting_depth = 0;

Error lost_error() { return {Code::fenced, "the lease was lost, so the transaction was rolled back"}; }

// One fenced transaction, on a thread of the database's. Our own statements have a QueryTimeout, and the
// body's may take as long as the lease is held.
class FencedTransaction {
 public:
  FencedTransaction(Context context, const LockOptions& options, detail::AnyBody body)
      : context_(context),
        // Holders that overlap would refuse each other.
        is_fenced_(options.mode == LockMode::exclusive && options.permits == 1),
        depth_(nesting_depth),
        // Bodies that have used up their share may all be waiting for calls of their own, so each depth is a
        // source with a share of its own.
        source_(fmt::format("locks/{}", depth_)),
        // A frozen holder loses its rows about when it loses its lock, and its successor waits that long.
        timeouts_{.idle = std::chrono::ceil<std::chrono::seconds>(options.lease.value_or(options.watchdog)) +
                          std::chrono::seconds(1)},
        body_(std::move(body)) {
    timeouts_.lock_wait = std::chrono::ceil<std::chrono::seconds>(context.timeout);
    // On SQLite a nested call waits for its caller's write lock, which no lease ends.
    if (depth_ == 0 || context.database->dialect().engine() != sql::Engine::sqlite)
      timeouts_.lock_wait += timeouts_.idle;
  }

  Call<void> run(Service& locks, Call<Lease> locking) {
    const Result<Lease> lease = co_await std::move(locking);
    if (!lease) co_return lease.error();
    co_await context_.loop.enter();
    Scope& transactions = locks.transactions();
    if (transactions.is_closing()) co_return closing_error();
    transactions.begin();
    const Result<void> result = co_await transact_and_release(locks, *lease);
    transactions.end();
    co_return result;
  }

 private:
  Call<void> transact_and_release(Service& locks, const Lease& lease) {
    const auto task = [&](sql::Connection& connection) { return transact(connection, lease); };
    const sql::Workload workload{sql::WorkKind::long_work, source_};
    const Result<void> result = co_await context_.database->run(context_.deadline(), task, workload);
    // Redis may have lost its tokens while its clock stepped back. The next grant must pass, and if this
    // fails, that grant is fenced too and tries again.
    for (const auto& higher : higher_tokens_)
      std::ignore = co_await locks.raise_last_token(higher.first, higher.second);
    const bool was_lost = !lease.is_held();
    std::ignore = co_await lease.release();  // the transaction's outcome stands, and the lease lapses anyway
    const bool was_cut = !result && result.error().code == Code::unavailable;
    if (was_lost && was_cut) co_return lost_error();
    co_return result;
  }

  Result<void> transact(sql::Connection& connection, const Lease& lease) {
    if (!lease.is_held()) return lost_error();
    Result<void> result = work(connection, lease);
    if (result && !lease.is_held()) result = lost_error();
    const sql::QueryTimeout timeout(context_.loop, connection, context_.timeout);
    if (result) {
      connection.commit();
    } else {
      connection.rollback();
    }
    return result;
  }

  // Everything before COMMIT. Loss cuts it short, so that the successor does not wait for our rows.
  Result<void> work(sql::Connection& connection, const Lease& lease) {
    const std::stop_callback on_loss(lease.lost(), [&connection] { connection.interrupt(); });
    connection.begin(timeouts_);
    if (auto stale = is_fenced_ ? raise_tokens(connection, lease.tokens()) : std::nullopt)
      return *std::move(stale);
    Session session(context_, connection, lease, timeouts_.idle, is_fenced_);
    nesting_depth = depth_ + 1;
    Result<void> result = session.perform(body_);
    nesting_depth = 0;
    return result;
  }

  // The rows stay locked until COMMIT, so holders' transactions never overlap, whatever Redis does. They are
  // locked in the order of their names, so those transactions cannot deadlock either.
  std::optional<Error> raise_tokens(sql::Connection& connection, const LockTokens& tokens) {
    const sql::QueryTimeout timeout(context_.loop, connection, timeouts_.lock_wait + context_.timeout);
    sql::Pipeline pipeline;
    for (const auto& [name, token] : tokens) add_fence(pipeline, connection.dialect(), name, token);
    connection.run(std::move(pipeline));
    if (higher_tokens_.empty()) return std::nullopt;
    const auto& [name, higher] = *higher_tokens_.begin();
    return Error(Code::fenced, fmt::format("token {} is stale: {} has committed", tokens.at(name), higher));
  }

  void add_fence(sql::Pipeline& pipeline, const sql::Dialect& dialect, const std::string& lock_name,
                 std::int64_t token) {
    const std::string table = dialect.own("fence");
    const std::string name = dialect.text(lock_name);
    pipeline.add(fmt::format("INSERT INTO {} (name, token) VALUES ({}, {}){}", table, name, token,
                             dialect.on_conflict("name", "")));
    pipeline.add(
        fmt::format("UPDATE {0} SET token = {2} WHERE name = {1} AND token <= {2}", table, name, token));
    pipeline.add(fmt::format("SELECT token FROM {} WHERE name = {} AND token > {}", table, name, token),
                 [this, lock_name](sql::Row row) { higher_tokens_[lock_name] = row.integer(0); });
  }

  Context context_;
  bool is_fenced_;
  int depth_;
  std::string source_;
  sql::Timeouts timeouts_;
  detail::AnyBody body_;
  LockTokens higher_tokens_;  // that have committed, by name
};

}  // namespace

Call<void> with_lock(const std::shared_ptr<Service>& locks, Context context, std::vector<std::string> names,
                     LockOptions options, detail::AnyBody body) {
  if (auto error = check_lease(options.lease.value_or(options.watchdog))) return *std::move(error);
  Call<Lease> locking = Service::lock(locks, std::move(names), options);
  const Promise<void> promise;
  promise.on_cancel(locking.canceller());
  const auto fenced = std::make_shared<FencedTransaction>(context, options, std::move(body));
  fenced->run(*locks, std::move(locking)).then([fenced, promise](Result<void> result) {
    promise.settle(std::move(result));
  });
  return promise.call();
}

}  // namespace hotrow::lock
