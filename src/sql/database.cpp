#include "sql/database.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/assert.hpp"
#include "hotrow/trace.hpp"
#include "sql/driver/driver.hpp"
#include "sql/executor.hpp"
#include "sql/zone.hpp"

namespace hotrow::sql {
namespace {

// Makes a task add its time to the trace as it ends: queued until it has a connection, then in the database.
void add_timing(std::shared_ptr<Trace> trace, std::function<void(Connection&)>& work,
                std::function<void(std::optional<Error>)>& on_end) {
  const auto started = std::make_shared<std::atomic<Deadline>>(Deadline::max());
  work = [started, inner = std::move(work)](Connection& connection) {
    *started = Clock::now();
    inner(connection);
  };
  on_end = [trace = std::move(trace), started, submitted = Clock::now(),
            inner = std::move(on_end)](std::optional<Error> error) {
    const Deadline now = Clock::now();
    const Deadline start = std::min(started->load(), now);
    trace->queued += start - submitted;
    trace->database += now - start;
    inner(std::move(error));
  };
}

}  // namespace

struct Database::Impl {
  Impl(Loop& loop, const DatabaseConfig& config, Address target, std::unique_ptr<Connection> first)
      : address(std::move(target)),
        dialect(address.dialect()),
        codec(read_codec(*first, address, config.zone)),
        executor(loop, address, static_cast<std::size_t>(config.max_connections), std::move(first)) {}

  const Address address;
  const Dialect dialect;
  const Codec codec;
  Executor executor;
};

Database::Database(Loop& loop, const DatabaseConfig& config, const std::filesystem::path& folder,
                   bool has_test_clock) {
  HOTROW_ASSERT(config.max_connections >= DatabaseConfig::fewest_connections);
  Address address = address_of(config, folder);
  address.has_test_clock = has_test_clock;
  impl_ = std::make_unique<Impl>(loop, config, address, reach(address));
}

Database::~Database() = default;

void Database::submit(Deadline deadline, const Workload& workload, std::function<void(Connection&)> work,
                      std::function<void(std::optional<Error>)> on_end) {
  if (Trace::current()) add_timing(Trace::current(), work, on_end);
  impl_->executor.submit(deadline, workload, std::move(work), std::move(on_end));
}

void Database::discard(const Connection& connection) { impl_->executor.discard(connection); }

std::unique_ptr<Connection> Database::connect() const { return open_connection(impl_->address); }

const Dialect& Database::dialect() const { return impl_->dialect; }

const Codec& Database::codec() const { return impl_->codec; }

Call<void> Database::close() { return impl_->executor.close(); }

}  // namespace hotrow::sql
