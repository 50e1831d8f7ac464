#include "lock/fence.hpp"

#include <fmt/core.h>

#include "lock/session.hpp"
#include "sql/database.hpp"
#include "sql/query_timeout.hpp"

namespace hotrow::lock {
namespace {

Error lost_error() { return {Code::fenced, "the lease was lost, so the transaction was rolled back"}; }

// One fenced transaction, on a thread of the database's. Our own statements have a QueryTimeout, and the
// body's may take as long as the lease is held.
class Fenced {
 public:
  Fenced(Context context, std::string name, const LockOptions& options, detail::AnyBody body)
      : context_(context),
        name_(std::move(name)),
        mode_(options.mode),
        // A frozen holder loses its rows about when it loses its lock, and its successor waits that long.
        patience_{.idle = std::chrono::ceil<std::chrono::seconds>(options.lease.value_or(options.watchdog)) +
                          std::chrono::seconds(1)},
        body_(std::move(body)) {
    patience_.lock_wait = patience_.idle + std::chrono::ceil<std::chrono::seconds>(context.timeout);
  }

  Call<void> run(Service& locks, Call<Lease> locking) {
    const Result<Lease> lease = co_await std::move(locking);
    if (!lease) co_return lease.error();
    const Result<void> result = co_await context_.database->run(
        Deadline::max(), [&](sql::Connection& connection) { return transact(connection, *lease); });
    // Redis may have lost its tokens while its clock stepped back. The next grant must pass.
    if (higher_token_) co_await locks.lift_token(name_, *higher_token_);
    const bool was_lost = !lease->is_held();
    co_await lease->release();
    const bool was_cut = !result && result.error().code == Code::unavailable;
    co_return was_lost&& was_cut ? lost_error() : result;
  }

 private:
  Result<void> transact(sql::Connection& connection, const Lease& lease) {
    if (!lease.is_held()) return lost_error();
    Result<void> result = work(connection, lease);
    if (result && !lease.is_held()) result = lost_error();
    const sql::QueryTimeout cutoff(context_.loop, connection, context_.timeout);
    result ? connection.commit() : connection.rollback();
    return result;
  }

  // Everything before COMMIT. Loss cuts it short, so that the successor does not wait for our rows.
  Result<void> work(sql::Connection& connection, const Lease& lease) {
    const std::stop_callback on_loss(lease.lost(), [&connection] { connection.interrupt(); });
    connection.begin(patience_);
    if (mode_ == LockMode::exclusive && !raise_token(connection, lease.token()))
      return Error(Code::fenced,
                   fmt::format("token {} is stale: {} has committed", lease.token(), *higher_token_));
    return Session(context_, connection, lease, patience_.idle).perform(body_);
  }

  // The row stays locked until COMMIT, so holders' transactions never overlap, whatever Redis does.
  bool raise_token(sql::Connection& connection, std::int64_t token) {
    const sql::QueryTimeout cutoff(context_.loop, connection, patience_.lock_wait + context_.timeout);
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
  sql::Timeouts patience_;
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
  const auto fenced = std::make_shared<Fenced>(context, std::move(name), options, std::move(body));
  fenced->run(*locks, std::move(locking)).then([fenced, promise](Result<void> result) {
    promise.settle(std::move(result));
  });
  return promise.call();
}

}  // namespace hotrow::lock
