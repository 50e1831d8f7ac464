#include "stock/endpoint.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "stock/answers.hpp"
#include "stock/batch.hpp"

namespace hotrow::stock {
namespace {

Result<Reservation> read_reservation(sql::Connection& connection, const Pools& pools, const std::string& pool,
                                     const std::string& id) {
  ReservationStore::PartsById found;
  sql::Pipeline pipeline;
  ReservationStore(connection.dialect()).select(pipeline, {&id, 1}, {&pool, pool.empty() ? 0U : 1U}, found);
  connection.run(std::move(pipeline));
  std::erase_if(found[id], [&](const StoredPart& part) {
    return !part.is_joint() && !pools.members().contains(part.pool);
  });
  const std::vector<Entry> entries = read_entries(id, found[id]);
  std::vector<const Entry*> candidates;
  candidates.reserve(entries.size());
  for (const Entry& entry : entries) candidates.push_back(&entry);
  const Result<const Entry*> chosen = choose_entry(candidates, pool);
  if (!chosen) return chosen.error();
  if (!*chosen || !(*chosen)->is_reservation()) return unknown_reservation();
  return to_reservation(**chosen, pool);
}

}  // namespace

Endpoint::Endpoint(Context context, const Pools& pools, std::string pool)
    : context_(context), pools_(pools), pool_(std::move(pool)), changes_(context, feature_with_batches()) {}

commit::Feature Endpoint::feature() const {
  return {.name = "stock",
          .source = pool_.empty() ? "stock" : "stock/" + pool_,
          .wait_statement = [this](const commit::Row& row) { return pools_.wait_statement(row).value(); }};
}

// A request that names no pool always has its id looked up, which leaves nothing to a shortcut.
commit::Feature Endpoint::feature_with_batches() const {
  const auto in_batches = [this](Batch::Ids ids) {
    return Changes::in_batches(
        [this, ids](sql::Connection& connection) { return Batch(connection, pools_, ids); });
  };
  commit::Feature whole = feature();
  whole.decide = in_batches(Batch::Ids::looked_up);
  if (!pool_.empty()) whole.shortcut = in_batches(Batch::Ids::presumed_new);
  return whole;
}

Result<Request> Endpoint::validate(Request request, std::vector<Line> items) const {
  for (std::size_t i = 0; i < items.size() && !pool_.empty(); ++i) {
    if (!items[i].pool.empty() && items[i].pool != pool_)
      return Error(Code::invalid_request,
                   fmt::format("items[{}].pool must be {}, which was called", i, pool_));
  }
  request.pool = pool_;
  request.trace = Trace::current();
  return pools_.validate(std::move(request), std::move(items));
}

Call<Reservation> Endpoint::change(Request request, std::vector<Line> items) {
  auto valid = validate(std::move(request), std::move(items));
  if (!valid) return valid.error();
  pools_.note_keys(*valid);
  return admit(*std::move(valid));
}

Call<Reservation> Endpoint::admit(Request request) {
  return changes_.submit(std::move(request), context_.deadline());
}

Call<Reservation> Endpoint::reservation(std::string id) {
  if (auto error = check_id("id", id)) return *error;
  return context_.database->run(
      context_.deadline(),
      [this, id = std::move(id)](sql::Connection& connection) {
        return read_reservation(connection, pools_, pool_, id);
      },
      reads());
}

}  // namespace hotrow::stock
