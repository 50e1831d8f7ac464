#include "stock/gate.hpp"

#include <algorithm>
#include <tuple>

#include "base/log.hpp"
#include "commit/scheduler/policy.hpp"
#include "redis/client.hpp"
#include "sql/database.hpp"
#include "stock/batch.hpp"
#include "stock/embedded.hpp"
#include "stock/rules.hpp"

namespace hotrow::stock {
namespace {

constexpr Duration count_lasts{1000};
constexpr Duration longest_wait{250};
constexpr Duration wait_step{10};
constexpr Duration redis_timeout{1000};
constexpr Duration open_after_failure{5000};
constexpr std::int64_t most_places = std::int64_t{1} << 40;  // exact in Lua

const redis::Script gate_script(embedded::gate_lua);

// Moves an order's places out of `granted`, if they are all there.
bool use_places(const Request& request, std::map<RowKey, std::int64_t>& granted) {
  const auto fits = [&](const OrderLine& line) {
    const auto places = granted.find(line.canonical);
    return places != granted.end() && places->second >= line.quantity;
  };
  if (!std::ranges::all_of(request.lines, fits)) return false;
  for (const OrderLine& line : request.lines) granted[line.canonical] -= line.quantity;
  return true;
}

void add_lines(std::map<RowKey, std::int64_t>& places, const Request& request) {
  for (const OrderLine& line : request.lines) {
    places[line.canonical] =
        std::min(places[line.canonical] + std::min(line.quantity, most_places), most_places);
  }
}

}  // namespace

Gate::Gate(Context context, const Pools& pools, const Current<Binding>& binding, Commit commit)
    : context_(context),
      pools_(pools),
      binding_(binding),
      commit_(std::move(commit)),
      scope_(context.loop),
      arrivals_(context.loop, {.batch = commit::batch_limit, .queue = commit::queue_limit},
                [this](std::vector<PendingOrder> orders) { return admit_batch(std::move(orders)); }) {}

Call<Reservation> Gate::submit(Request request) {
  const Promise<Reservation> promise;
  arrivals_.submit({std::move(request), promise, context_.deadline(),
                    Clock::now() + std::min(longest_wait, context_.timeout / 4)});
  return promise.call();
}

Call<void> Gate::admit_batch(std::vector<PendingOrder> orders) {
  Places wanted;
  for (const PendingOrder& order : orders) add_lines(wanted, order.request);
  Result<Places> granted = Error(Code::unavailable, {});
  if (Clock::now() >= open_until_) granted = co_await take_places(std::move(wanted));
  std::vector<PendingOrder> others;
  for (PendingOrder& order : orders) {
    const bool has_place = granted && use_places(order.request, *granted);
    if (has_place || !granted) {
      scope_.spawn(send_to_database(std::move(order), has_place));
    } else {
      others.push_back(std::move(order));
    }
  }
  if (others.empty()) co_return done;
  give_back(*granted);
  co_return co_await check_in_database(std::move(others), *std::move(granted));
}

// A key that has no count is left out.
Call<Gate::Places> Gate::take_places(Places wanted) {
  const Deadline deadline = redis_deadline();
  std::vector<Call<redis::Reply>> replies;
  for (const auto& [key, places] : wanted) {
    replies.push_back(
        context_.redis->send(redis::Command(gate_script).key(count_key(key)).arg(places), deadline));
  }
  Places granted;
  for (auto next = replies.begin(); const auto& [key, places] : wanted) {
    const auto reply = co_await std::move(*next++);
    if (!reply) {
      log::warn("{}: the gate stands open, since Redis failed: {}", binding_->source, reply.error().detail);
      open_until_ = Clock::now() + open_after_failure;
      co_return reply.error();
    }
    if (reply->integer >= 0) granted[key] = reply->integer;
  }
  co_return granted;
}

Call<void> Gate::check_in_database(std::vector<PendingOrder> orders, Places granted) {
  std::vector<const Request*> requests;
  requests.reserve(orders.size());
  for (const PendingOrder& order : orders) requests.push_back(&order.request);
  const auto peek = [&](sql::Connection& connection) {
    return Result<BatchState>(Batch(connection, pools_).peek(requests));
  };
  const sql::Workload workload{.source = binding_->table().table().identity};
  auto batch = co_await context_.database->run(orders.back().deadline, peek, workload);
  std::vector<PendingOrder> undecided;
  Places uncounted;
  for (PendingOrder& order : orders) {
    if (auto answer = batch ? precheck(*batch, order.request) : std::nullopt) {
      order.promise.settle(std::move(*answer));
    } else if (!batch || batch->is_taken(order.request.id, binding_->name) ||
               Clock::now() >= order.waits_until) {
      scope_.spawn(send_to_database(std::move(order), false));
    } else {
      for (const OrderLine& line : order.request.lines) {
        PoolState& pool = batch->pool(line.pool);
        const auto available = pool.available(pool.items.own_key(line.canonical), {});
        if (!granted.contains(line.canonical))
          uncounted[line.canonical] = available.value_or(most_places).whole;
      }
      undecided.push_back(std::move(order));
    }
  }
  if (uncounted.empty()) {
    if (!undecided.empty()) scope_.spawn(try_again(std::move(undecided)));
    co_return done;
  }
  std::ignore = co_await start_counts(std::move(uncounted));
  arrivals_.resubmit(std::move(undecided));
  co_return done;
}

// Where another instance was first, its count stands.
Call<void> Gate::start_counts(Places available) {
  const Deadline deadline = redis_deadline();
  std::vector<Call<redis::Reply>> replies;
  for (const auto& [key, places] : available) {
    redis::Command set("SET");
    set.key(count_key(key)).arg(std::min(places, most_places)).arg("NX").arg("PX").arg(count_lasts.count());
    replies.push_back(context_.redis->send(set, deadline));
  }
  for (Call<redis::Reply>& reply : replies) {
    if (!co_await std::move(reply)) open_until_ = Clock::now() + open_after_failure;
  }
  co_return done;
}

Call<void> Gate::try_again(std::vector<PendingOrder> orders) {
  std::ignore = co_await context_.loop.sleep(wait_step);
  arrivals_.resubmit(std::move(orders));
  co_return done;
}

Call<void> Gate::send_to_database(PendingOrder order, bool has_place) {
  Places places;
  if (has_place) add_lines(places, order.request);
  auto answer = co_await commit_(std::move(order.request), order.deadline);
  // Sold out means that the count was too high, and its place would only admit the next loser.
  const bool unused = answer ? answer->replayed : answer.error().code != Code::sold_out;
  order.promise.settle(std::move(answer));
  if (unused) give_back(places);
  co_return done;
}

// Nobody waits for the replies: a place that is lost comes back with the next count.
void Gate::give_back(const Places& places) const {
  for (const auto& [key, count] : places) {
    if (count == 0) continue;
    detach(context_.redis->send(redis::Command(gate_script).key(count_key(key)).arg(-count),
                                context_.deadline()));
  }
}

// Early enough to leave time for SQL.
Deadline Gate::redis_deadline() const { return Clock::now() + std::min(redis_timeout, context_.timeout / 2); }

std::string Gate::count_key(const RowKey& key) const {
  return context_.redis->prefix() + "gate:" + binding_->name + ":" + key;
}

Call<void> Gate::close() {
  co_await context_.loop.enter();
  do {
    std::ignore = co_await arrivals_.close();
    std::ignore = co_await scope_.close();
  } while (!arrivals_.is_idle());
  co_return done;
}

}  // namespace hotrow::stock
