#include "sql/database.hpp"

#include <utility>

#include "base/assert.hpp"
#include "sql/driver/driver.hpp"
#include "sql/executor.hpp"
#include "sql/zone.hpp"

namespace hotrow::sql {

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

Database::Database(Loop& loop, const DatabaseConfig& config, const std::filesystem::path& folder) {
  HOTROW_ASSERT(config.max_connections >= DatabaseConfig::fewest_connections);
  const Address address = address_of(config, folder);
  impl_ = std::make_unique<Impl>(loop, config, address, reach(address));
}

Database::~Database() = default;

void Database::submit(Deadline deadline, const Workload& workload, std::function<void(Connection&)> work,
                      std::function<void(std::optional<Error>)> on_end) {
  impl_->executor.submit(deadline, workload, std::move(work), std::move(on_end));
}

void Database::discard(const Connection& connection) { impl_->executor.discard(connection); }

std::unique_ptr<Connection> Database::connect() const { return open_connection(impl_->address); }

const Dialect& Database::dialect() const { return impl_->dialect; }

const Codec& Database::codec() const { return impl_->codec; }

Call<void> Database::close() { return impl_->executor.close(); }

}  // namespace hotrow::sql
