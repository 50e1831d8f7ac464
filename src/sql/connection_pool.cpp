#include "sql/connection_pool.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/assert.hpp"
#include "base/log.hpp"

namespace hotrow::sql {
namespace {

constexpr auto longest_idle = Timeouts().idle - std::chrono::seconds(1);  // before MySQL closes it on us
// Once the server has refused a connection: until we ask again, and until the availability counts as normal.
constexpr std::chrono::seconds refusal_pause(1);
constexpr std::chrono::seconds refusal_memory(60);

}  // namespace

ConnectionPool::ConnectionPool(Address address, std::size_t max_connections,
                               std::unique_ptr<Connection> first)
    : address_(std::move(address)), max_connections_(max_connections) {
  idle_.push_front({.connection = std::move(first), .since = Clock::now()});
}

ConnectionPool::Checkout ConnectionPool::check_out(const Workload& workload) {
  HOTROW_ASSERT(checked_out_ < max_connections_);
  ++checked_out_;
  Checkout checkout;
  if (workload.kind == WorkKind::long_work) {
    checkout.feature = workload.source.substr(0, workload.source.find('/'));
    HOTROW_ASSERT(!checkout.feature.empty());
  }
  if (const auto idle = std::ranges::find(idle_, checkout.feature, &Idle::feature); idle != idle_.end()) {
    checkout.connection = std::move(idle->connection);
    idle_.erase(idle);
    note_connected(checkout);
  } else if (checked_out_ + idle_.size() > max_connections_ ||
             (!checkout.feature.empty() && was_refused_within(refusal_memory) && has_spare())) {
    checkout.evicted = std::move(idle_.back().connection);
    idle_.pop_back();
  }
  return checkout;
}

void ConnectionPool::connect(Checkout& checkout) const {
  checkout.evicted.reset();
  if (!checkout.connection || !checkout.connection->is_usable())
    checkout.connection = open_connection(address_);
}

void ConnectionPool::note_connected(Checkout& checkout) {
  if (checkout.feature.empty() && !std::exchange(checkout.is_counted, true)) ++busy_shared_;
}

void ConnectionPool::check_in(Checkout checkout) {
  HOTROW_ASSERT(checked_out_ > 0);
  --checked_out_;
  if (checkout.is_counted) --busy_shared_;
  if (checkout.connection) {
    idle_.push_front({std::move(checkout.connection), std::move(checkout.feature), Clock::now()});
  } else if (checkout.is_counted) {
    refused_at_.reset();  // the lost connection leaves room for another, or the refusal was an outage
  }
}

bool ConnectionPool::note_refusal(const Error& refusal) {
  if (busy_shared_ == 0 && !has_idle_shared()) return false;
  if (!was_refused_within(refusal_memory)) {
    log::warn("the database refuses another connection, so queries share those it has given: {}",
              refusal.detail);
  }
  refused_at_ = Clock::now();
  return true;
}

Availability ConnectionPool::availability() const {
  if (!was_refused_within(refusal_memory)) return Availability::normal;
  const bool are_all_busy = busy_shared_ > 0 && !has_idle_shared();
  return are_all_busy && was_refused_within(refusal_pause) ? Availability::exhausted : Availability::scarce;
}

std::vector<std::unique_ptr<Connection>> ConnectionPool::take_stale() {
  std::vector<std::unique_ptr<Connection>> stale;
  const auto now = Clock::now();
  while (!idle_.empty() && now - idle_.back().since > longest_idle) {
    stale.push_back(std::move(idle_.back().connection));
    idle_.pop_back();
  }
  return stale;
}

bool ConnectionPool::has_spare() const { return idle_.size() > (busy_shared_ > 0 ? 0U : 1U); }

bool ConnectionPool::has_idle_shared() const {
  return std::ranges::any_of(idle_, [](const Idle& idle) { return idle.feature.empty(); });
}

bool ConnectionPool::was_refused_within(Clock::duration time) const {
  return refused_at_ && Clock::now() - *refused_at_ < time;
}

}  // namespace hotrow::sql
