#include "stock/service.hpp"

#include <tuple>

#include "base/text.hpp"
#include "sql/database.hpp"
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

commit::Feature feature_of(const Current<Binding>& binding) {
  const auto in_batches = [&binding](Batch::Ids ids) {
    return Expiry::Changes::in_batches(
        [&binding, ids](sql::Connection& connection) { return Batch(connection, binding.valid(), ids); });
  };
  return {.name = "stock",
          .source = binding->source,
          .decide = in_batches(Batch::Ids::looked_up),
          .shortcut = in_batches(Batch::Ids::presumed_new),
          .wait_statement = [&binding](const std::string& table, const RowKey& key) {
            return wait_statement(*binding, table, key).value();
          }};
}

}  // namespace

Service::Service(Context context, Binding binding)
    : context_(context),
      binding_(std::move(binding)),
      feed_(context, binding_->source, binding_->config.retain_events),
      store_(context.database->dialect(), binding_->name),
      changes_(context, feature_of(binding_)),
      expiry_(context, *binding_, changes_),
      retention_(context.loop, std::clamp<Duration>(binding_->config.retain / 2, 500ms, 1min),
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
  return changes_.submit(std::move(request), context_.deadline(), commit::Lane::normal);
}

Call<PoolStats> Service::stats(std::vector<RowKey> keys, std::size_t rows) {
  return context_.database->run(
      context_.deadline(),
      [this, keys = std::move(keys), rows](sql::Connection& connection) {
        return Result<PoolStats>(read_pool_stats(connection, *binding_, keys, rows));
      },
      reads());
}

Call<Reservation> Service::reservation(std::string id) {
  if (auto error = check_id("id", id)) return *error;
  return context_.database->run(
      context_.deadline(),
      [this, id = std::move(id)](sql::Connection& connection) {
        Result<Reservation> found = unknown_reservation();
        sql::Pipeline pipeline;
        store_.select(pipeline, {&id, 1}, sql::Lock::none, [&](const Entry& entry) {
          if (entry.state != Entry::State::restocked) found = to_reservation(entry);
        });
        connection.run(std::move(pipeline));
        return found;
      },
      reads());
}

Call<std::vector<Level>> Service::levels(std::vector<Key> keys) {
  auto canonical = binding_->table().shape().canonical(keys);
  if (!canonical) return canonical.error();
  return context_.database->run(
      context_.deadline(),
      [this, keys = std::move(keys), canonical = *std::move(canonical)](sql::Connection& connection) {
        return read_levels(connection, *binding_, keys, canonical);
      },
      reads());
}

Call<void> Service::forget_finished() {
  constexpr std::size_t limit = sql::longest_list;
  const auto forget = [&](sql::Connection& connection) {
    return Result<std::size_t>(store_.forget(connection, binding_->config.retain, limit));
  };
  for (bool more = binding_->config.retain != forever; more && !retention_.is_closing();) {
    more = (co_await context_.database->run(context_.deadline(), forget, reads())).value() == limit;
  }
  co_return done;
}

Call<void> Service::close() {
  std::ignore = co_await feed_.close();
  std::ignore = co_await expiry_.close();
  std::ignore = co_await retention_.close();
  if (gate_) std::ignore = co_await gate_->close();
  co_return co_await changes_.close();
}

}  // namespace hotrow::stock
