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
  FencedTransaction(Context context, std::string name, const LockOptions& options, detail::AnyBody body)
      : context_(context),
        name_(std::move(name)),
        mode_(options.mode),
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
    if (higher_token_) std::ignore = co_await locks.raise_last_token(name_, *higher_token_);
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
    if (mode_ == LockMode::exclusive && !raise_token(connection, lease.token()))
      return Error(Code::fenced,
                   fmt::format("token {} is stale: {} has committed", lease.token(), *higher_token_));
    Session session(context_, connection, lease, timeouts_.idle, mode_ == LockMode::exclusive);
    nesting_depth = depth_ + 1;
    Result<void> result = session.perform(body_);
    nesting_depth = 0;
    return result;
  }

  // The row stays locked until COMMIT, so holders' transactions never overlap, whatever Redis does.
  bool raise_token(sql::Connection& connection, std::int64_t token) {
    const sql::QueryTimeout timeout(context_.loop, connection, timeouts_.lock_wait + context_.timeout);
    const sql::Dialect& dialect = connection.dialect();
    const std::string table = dialect.own("fence");
    const std::string name = dialect.text(name_);
    sql::Pipeline pipeline;
    pipeline.add(fmt::format("INSERT INTO {} (name, token) VALUES ({}, {}){}", table, name, token,
                             dialect.on_conflict("name", "")));
    pipeline.add(
        fmt::format("UPDATE {0} SET token = {2} WHERE name = {1} AND token <= {2}", table, name, token));
    pipeline.add(fmt::format("SELECT token FROM {} WHERE name = {} AND token > {}", table, name, token),
                 [this](sql::Row row) { higher_token_ = row.integer(0); });
    connection.run(std::move(pipeline));
    return !higher_token_;
  }

  Context context_;
  std::string name_;
  LockMode mode_;
  int depth_;
  std::string source_;
  sql::Timeouts timeouts_;
  detail::AnyBody body_;
  std::optional<std::int64_t> higher_token_;
};

}  // namespace

Call<void> with_lock(const std::shared_ptr<Service>& locks, Context context, std::string name,
                     LockOptions options, detail::AnyBody body) {
  if (auto error = check_lease(options.lease.value_or(options.watchdog))) return *std::move(error);
  Call<Lease> locking = Service::lock(locks, name, options);
  const Promise<void> promise;
  promise.on_cancel(locking.canceller());
  const auto fenced = std::make_shared<FencedTransaction>(context, std::move(name), options, std::move(body));
  fenced->run(*locks, std::move(locking)).then([fenced, promise](Result<void> result) {
    promise.settle(std::move(result));
  });
  return promise.call();
}

}  // namespace hotrow::lock
