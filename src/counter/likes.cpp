#include "counter/likes.hpp"

#include <algorithm>
#include <tuple>

#include "sql/database.hpp"

namespace hotrow::counter {
namespace {

Duration forget_ids_every(const CounterConfig& config) {
  return 10 *
         std::clamp<Duration>(config.flush_every, std::chrono::milliseconds(50), std::chrono::seconds(6));
}

commit::Feature feature_for_likes(const Current<Binding>& binding) {
  return {.name = "like",
          .source = binding->defined().name,
          .decide = commit::GroupCommit<Like, Added>::in_batches(
              [&binding](sql::Connection& connection) { return LikeBatch(connection, binding.valid()); }),
          .wait_statement = [&binding](const commit::Row& row) { return binding->wait_for(row.key); }};
}

}  // namespace

Likes::Likes(Context context, const Current<Binding>& binding)
    : context_(context),
      binding_(binding),
      commits_(context, feature_for_likes(binding)),
      retention_(context.loop, forget_ids_every(binding->config()),
                 context.background.reported({binding->defined().name, "retention"},
                                             [this] { return forget_ids(); })) {}

Call<Added> Likes::add(Like like) {
  const CounterConfig& config = binding_->config();
  if (config.create || config.record) return add_with_retry(std::move(like), context_.deadline());
  return commits_.submit(std::move(like), context_.deadline());
}

// Between our look and our write, someone else may create the row, or insert or delete the record of the
// mark. The second try sees that.
Call<Added> Likes::add_with_retry(Like like, Deadline deadline) {
  Call<Added> first = commits_.submit(like, deadline);
  const Result<Added> added = co_await std::move(first);
  if (added || added.error().code != Code::rejected) co_return added;
  Call<Added> second = commits_.submit(std::move(like), deadline);
  co_return co_await std::move(second);
}

Call<void> Likes::forget_ids() {
  const auto forget = [this](sql::Connection& connection) -> Result<std::size_t> {
    return MarkStore(connection.dialect(), binding_->name()).forget_ids(connection, sql::longest_list);
  };
  const sql::Workload workload{.source = binding_->defined().name};
  for (bool more = true; more && !retention_.is_closing();) {
    more =
        (co_await context_.database->run(context_.deadline(), forget, workload)).value() == sql::longest_list;
  }
  co_return done;
}

Call<void> Likes::close() {
  std::ignore = co_await retention_.close();
  co_return co_await commits_.close();
}

}  // namespace hotrow::counter
