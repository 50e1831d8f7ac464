#include "stock/service.hpp"

#include "base/text.hpp"
#include "stock/answers.hpp"
#include "stock/batch.hpp"
#include "stock/validate.hpp"

namespace hotrow::stock {
namespace {

using namespace std::chrono_literals;

Result<std::vector<Level>> read_levels(sql::Connection& connection, const Binding& binding,
                                       const std::vector<Key>& keys, const std::vector<RowKey>& canonical) {
  std::vector<std::optional<Item>> items(keys.size());
  sql::Pipeline pipeline;
  binding.select(pipeline, canonical, sql::Lock::none,
                 [&](std::size_t index, const RowKey&, Item item) { items[index] = std::move(item); });
  connection.run(std::move(pipeline));
  std::vector<Level> levels;
  std::vector<Key> unknown;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    items[i] && items[i]->listed ? levels.push_back({keys[i], items[i]->available})
                                 : unknown.push_back(keys[i]);
  }
  if (!unknown.empty()) return unknown_keys(std::move(unknown));
  return levels;
}

using Transact = sql::GroupCommit<Request, Reservation>::Transact;

Transact in_batches(const Current<Binding>& binding, Batch::Ids ids) {
  return [&binding, ids](auto& connection, auto requests, auto& writes) {
    return sql::transact(Batch(connection, binding.valid(), ids), requests, writes);
  };
}

}  // namespace

Service::Service(Context context, Binding binding)
    : context_(context),
      binding_(std::move(binding)),
      feed_(context, binding_->source, binding_->config.retain_events),
      store_(context.database->dialect(), binding_->name),
      changes_(context, "stock", in_batches(binding_, Batch::Ids::looked_up),
               in_batches(binding_, Batch::Ids::presumed_new)),
      settler_(context.loop, 500ms,
               context.background.reported({binding_->source, "expiry"}, [this] { return settle_holds(); })),
      forgetter_(context.loop, std::clamp<Duration>(binding_->config.retain / 2, 500ms, 1min),
                 context.background.reported({binding_->source, "retention"},
                                             [this] { return forget_finished(); })) {
  if (!binding_->config.gate) return;
  gate_.emplace(context, binding_, [this](Request request, Deadline deadline) {
    return changes_.submit(std::move(request), deadline);
  });
}

Call<Reservation> Service::change(Request request, std::vector<Line> items) {
  auto valid = validate(std::move(request), std::move(items), binding_->table().shape(),
                        binding_->config.per_user.has_value());
  if (!valid) return valid.error();
  for (const OrderLine& line : valid->lines) hot_keys.note(line.canonical);
  if (gate_ && valid->kind == Request::Kind::reserve) return gate_->submit(*std::move(valid));
  return changes_.submit(*std::move(valid), context_.deadline());
}

Call<Reservation> Service::submit(Request request) {
  for (const OrderLine& line : request.lines) hot_keys.note(line.canonical);
  return changes_.submit(std::move(request), context_.deadline());
}

Call<PoolStats> Service::stats(std::vector<RowKey> keys, std::size_t rows) {
  return context_.database->run(
      context_.deadline(), [this, keys = std::move(keys), rows](sql::Connection& connection) {
        return Result<PoolStats>(read_pool_stats(connection, *binding_, keys, rows));
      });
}

Call<Reservation> Service::reservation(std::string id) {
  if (auto error = check_id("id", id)) return *error;
  return context_.database->run(context_.deadline(), [this, id = std::move(id)](sql::Connection& connection) {
    Result<Reservation> found = unknown_reservation();
    sql::Pipeline pipeline;
    store_.select(pipeline, {&id, 1}, sql::Lock::none, [&](const Entry& entry) {
      if (entry.state != Entry::State::restocked) found = to_reservation(entry);
    });
    connection.run(std::move(pipeline));
    return found;
  });
}

Call<std::vector<Level>> Service::levels(std::vector<Key> keys) {
  auto canonical = binding_->table().shape().canonical(keys);
  if (!canonical) return canonical.error();
  return context_.database->run(
      context_.deadline(),
      [this, keys = std::move(keys), canonical = *std::move(canonical)](sql::Connection& connection) {
        return read_levels(connection, *binding_, keys, canonical);
      },
      {.source = binding_->source});
}

// Every instance does this. It does not wait for the verdicts, since a hold's row may be locked for long.
// It fails for as long as a hold that could not be settled is still due.
Call<void> Service::settle_holds() {
  // Each rejection costs its batch a search, so those that were rejected come back one at a time.
  if (!stuck_.empty() && stuck_.front().first <= Clock::now()) {
    settling_.erase(stuck_.front().second);
    stuck_.pop_front();
  }
  const std::size_t limit = settling_.size() + 10'000;
  const auto ids = co_await context_.database->run(context_.deadline(), [&](sql::Connection& connection) {
    return Result<std::vector<std::string>>(store_.unsettled(connection, limit));
  });
  std::map<std::string, Error> still_due;
  for (const std::string& id : ids.value()) {
    still_due.insert(unsettled_.extract(id));
    if (!settling_.insert(id).second) continue;
    changes_.submit({.kind = Request::Kind::settle, .id = id}, context_.deadline())
        .then([this, id](const Result<Reservation>& result) {
          if (!result) unsettled_[id] = result.error();
          if (result || result.error().code != Code::rejected) return void(settling_.erase(id));
          stuck_.emplace_back(Clock::now() + 10s, id);
          log::warn("{}: cannot settle the hold \"{}\": {}", binding_->source, id, result.error().detail);
        });
  }
  unsettled_ = std::move(still_due);
  if (!unsettled_.empty()) co_return unsettled_.begin()->second;
  co_return done;
}

Call<void> Service::forget_finished() {
  constexpr std::size_t limit = sql::longest_list;
  const auto forget = [&](sql::Connection& connection) {
    return Result<std::size_t>(store_.forget(connection, binding_->config.retain, limit));
  };
  for (bool more = binding_->config.retain != forever; more && !forgetter_.is_closing();) {
    more = (co_await context_.database->run(context_.deadline(), forget)).value() == limit;
  }
  co_return done;
}

Call<void> Service::close() {
  co_await feed_.close();
  co_await settler_.close();
  co_await forgetter_.close();
  if (gate_) co_await gate_->close();
  co_return co_await changes_.close();
}

}  // namespace hotrow::stock
