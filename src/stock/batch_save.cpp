// A Batch writes what it has decided, and verifies what the writes have done.
#include <algorithm>
#include <set>
#include <tuple>

#include "base/log.hpp"
#include "base/units.hpp"
#include "stock/answers.hpp"
#include "stock/batch.hpp"

namespace hotrow::stock {
namespace {

std::optional<std::int64_t> whole_units(const Item& item) {
  return item.available ? std::optional(item.available->whole) : std::nullopt;
}

bool reads_the_same(const Item& a, const Item& b) {
  return std::tie(a.listed, a.opens_at, a.closes_at, a.per_user, a.included, a.record_values) ==
         std::tie(b.listed, b.opens_at, b.closes_at, b.per_user, b.included, b.record_values);
}

// The first time, the request is only tried again.
[[noreturn]] void refuse_write(const Binding& binding, const Request& request, const Probe& probe,
                               const Estimate& estimate, const std::optional<Units>& found) {
  const std::string detail = fmt::format(
      "{}: write is wrong, so nothing was committed: available of the row {} should be {} after it, and is "
      "{}",
      binding.source, key_within(probe.row_key), to_string(estimate.value.value()),
      found ? to_string(*found) : "NULL");
  if (!binding.has_failed_before(
          fmt::format("{} {} {}", static_cast<int>(request.kind), request.change, request.id)))
    throw sql::Failure(sql::Failure::Kind::conflict, detail);
  log::error("{}", detail);
  throw Exception(Code::rejected, detail);
}

}  // namespace

void Batch::write_rows(sql::Pipeline& pipeline) {
  for (auto& [name, pool] : batches_) pool.write_rows(pipeline, state_.now);
  written_at_ = state_.move_count;
}

void Batch::save(sql::Pipeline& pipeline) {
  for (const auto& actions : expiry_actions_) actions->save(pipeline);
  verify_single_units();
  const bool needs_keys =
      std::ranges::any_of(batches_, [](const auto& pool) { return pool.second.gives_record_keys(); });
  write_rows(pipeline);
  const bool has_orders =
      std::ranges::any_of(decided_, [](const Request* request) { return !request->lines.empty(); });
  const auto checks_reads = [&](const PoolBatch& pool) {
    return pool.binding().dependence() == Binding::Dependence::unknown && decided_.size() > 1;
  };
  std::map<std::string, std::map<RowKey, Item>> written;
  for (auto& [name, pool] : batches_) {
    if (has_orders && state_.move_count > 0 && (checks_reads(pool) || pools_may_share_rows()))
      pool.select_written_rows(pipeline, written[name]);
  }
  bool has_outcomes = false;
  for (auto& [name, pool] : batches_) has_outcomes = pool.select_outcomes(pipeline) || has_outcomes;
  if (needs_keys || has_outcomes || !written.empty()) connection_.write(std::exchange(pipeline, {}));
  for (const auto& [name, pool] : batches_) {
    verify_estimates(state_.pool(name).user_estimates, pool.user_values(), pool.binding());
    verify_estimates(state_.pool(name).estimates, pool.values(), pool.binding());
  }
  for (const auto& [name, rows] : written) verify(name, rows, checks_reads(batches_.at(name)));
  if (!written.empty()) write_rows(pipeline);
  save_entries(pipeline);
  for (auto& [name, pool] : batches_) pool.save(pipeline);
}

// A status that two pools have both set looks as if one had, so no read after the writes would show the
// clash.
void Batch::verify_single_units() {
  std::map<std::string_view, const Binding*> takers;              // the first of each table
  std::set<std::pair<std::string_view, std::string_view>> taken;  // by table and row
  for (const auto& [name, batch] : batches_) {
    const auto& rows = state_.pool(name).items.all();
    const auto is_taken = [](const auto& row) { return row.second.taken > 0; };
    if (!state_.pool(name).has_single_units || std::ranges::none_of(rows, is_taken)) continue;
    const sql::SourceTable& table = batch.binding().table();
    const auto [first, is_new] = takers.try_emplace(table.table().identity, &batch.binding());
    if (!is_new) std::ignore = lone_request();
    if (first->second->table().key_columns() != table.key_columns())
      throw Exception(Code::rejected, fmt::format("{} and {} name the units of one table by different keys",
                                                  first->second->name, name));
    for (const auto& [row_key, item] : rows) {
      if (item.taken == 0 || taken.emplace(first->first, row_key).second) continue;
      const Request& request = lone_request();
      throw Exception(sold_out({shortage_of(request, line_of(request, name, row_key), 1, 0)}));
    }
  }
}

// Each pool counts down its own copy of a row, and so does not see what another pool does to that row.
bool Batch::pools_may_share_rows() const {
  std::set<std::string_view> tables;
  return batches_.size() > 1 && std::ranges::any_of(batches_, [&](const auto& pool) {
           const sql::Table& table = pool.second.binding().table().table();
           return table.has_triggers || !tables.insert(table.identity).second;
         });
}

// If the writes have changed what the orders read after all, the batch is rejected, and so split until each
// order sees the ones before it. An order that is alone is refused if it has taken more than there was,
// and sets the status if it has taken the last unit.
void Batch::verify(const std::string& pool, const std::map<RowKey, Item>& written, bool checks_reads) {
  MatchedRows<Item>& items = state_.pool(pool).items;
  for (const auto& [row_key, found] : written) {
    Item& expected = *items.find(row_key);
    if (whole_units(found) == whole_units(expected) && (!checks_reads || reads_the_same(found, expected)))
      continue;
    const Request& request = lone_request();
    if (expected.taken == 0 || !found.available || state_.pool(pool).has_available) continue;
    if (*found.available < 1 && expected.available >= Units(1))
      expected.unwritten.status = Item::Status::sold_out;
    if (*found.available >= 0) continue;
    const Entry::Item& line = line_of(request, pool, row_key);
    throw Exception(
        sold_out({shortage_of(request, line, expected.taken, *found.available + expected.taken)}));
  }
}

// So a pool never takes its `available` below zero, and a `write` that fails to lower it never commits. An
// `available_to_user` need not fall, since it may count rows that the application writes later.
void Batch::verify_estimates(const Estimates& estimates, const ProbeValues& values, const Binding& binding) {
  Units returned;
  for (const auto& [name, pool] : state_.pools) returned = returned + pool.returned;
  for (const auto& [probe, found] : values) {
    const Estimate& estimate = estimates.at(probe);
    const Estimate::Outcome outcome =
        estimate.judge(found, decided_.size() == 1 ? returned - estimate.returned : 0);
    if (outcome == Estimate::Outcome::as_expected) continue;
    if (outcome == Estimate::Outcome::too_high && binding.config.has_single_units()) continue;
    if (probe.user && (outcome == Estimate::Outcome::too_high || estimate.taken == 0)) continue;
    const Request& request = lone_request();
    const Entry::Item& line = line_of(request, binding.name, probe.row_key);
    if (outcome == Estimate::Outcome::too_high) refuse_write(binding, request, probe, estimate, found);
    // A claimed hold has been sold already.
    if (estimate.taken == 0 && request.kind != Request::Kind::confirm) continue;
    if (!probe.user) {
      const std::int64_t units = estimate.taken > 0 ? estimate.taken : line.quantity;
      throw Exception(sold_out({shortage_of(request, line, units, *found + units)}));
    }
    Error error(Code::limit_reached, "the order would take the user past the limit");
    add_key(error, request, line.pool, line.key);
    throw Exception(std::move(error));
  }
}

// The only request that the batch has decided. If there are more, it rejects the batch, which is then split.
// Ids that were presumed new are looked up first.
const Request& Batch::lone_request() const {
  if (decided_.size() == 1 && ids_ == Ids::looked_up) return *decided_.front();
  throw sql::Failure(sql::Failure::Kind::rejected, "the requests of the batch depend on each other");
}

const Entry::Item& Batch::line_of(const Request& request, const std::string& pool, const RowKey& row_key) {
  const std::vector<Entry::Item>& lines = slot_of(request)->entry.items;
  const auto line = std::ranges::find_if(lines, [&](const Entry::Item& each) {
    return each.pool == pool && state_.pool(pool).items.own_key(each.row_key) == row_key;
  });
  HOTROW_ASSERT(line != lines.end());
  return *line;
}

void Batch::save_entries(sql::Pipeline& pipeline) {
  std::vector<const Entry*> changed;
  ListingWrites listings(connection_.dialect());
  for (const auto& [id, slot] : state_.slots) {
    if (!slot.changed) continue;
    changed.push_back(&slot.entry);
    const std::vector<Listing> after = listings_of(slot.entry);
    if (const auto before = stored_listings_.find(&slot.entry); before != stored_listings_.end()) {
      if (before->second == after) continue;
      listings.erase(before->second);
    }
    listings.insert(after);
  }
  store_.save(pipeline, std::move(changed), [this](const Entry& entry) { return pools_.keeper_of(entry); });
  listings.add_to(pipeline);
}

}  // namespace hotrow::stock
