#include "client/features.hpp"

#include <concepts>
#include <utility>

#include "counter/feature.hpp"
#include "event/feature.hpp"
#include "job/feature.hpp"
#include "kafka/feature/feature.hpp"
#include "limit/feature.hpp"
#include "lock/feature.hpp"
#include "room/feature.hpp"
#include "search/feature.hpp"
#include "sql/schema/schema.hpp"
#include "stock/feature.hpp"
#include "test_mode/feature.hpp"
#include "workflow/feature.hpp"

namespace hotrow {

template <class T, class... Arguments>
T& Features::add(Closes stage, Arguments&... arguments) {
  T& added = static_cast<T&>(*all_.emplace_back(std::make_unique<T>(arguments...)));
  if constexpr (std::derived_from<T, SourceFeature>) with_sources_.push_back(&added);
  const auto place = std::ranges::lower_bound(closing_order_, stage, {}, &std::pair<Closes, Feature*>::first);
  closing_order_.emplace(place, stage, &added);
  closed_.try_emplace(&added);
  return added;
}

// Features start, and are checked, in this order. Each comes after those that it uses.
//
// A feature closes first if it runs the user's code or sends requests to another feature. Counters close
// last, so that no request waits while they flush.
Features::Features(const Config& config) {
  add<test_mode::Feature>(Closes::last, config);
  add<lock::Feature>(Closes::first, config);
  add<limit::Feature>(Closes::last, config);
  const auto& rooms = add<room::Feature>(Closes::second, config);
  auto& pools = add<stock::Feature>(Closes::second, config, rooms.signer());
  const auto& workflows = add<workflow::Feature>(Closes::second, config, pools);
  add<counter::Feature>(Closes::last, config);
  add<search::Feature>(Closes::last, config);
  add<kafka::Feature>(Closes::first, config, pools, workflows);
  add<event::Feature>(Closes::last, config);
  add<job::Feature>(Closes::first, config);
}

// A feature may refer to those before it, and a vector may destroy its elements in any order.
Features::~Features() {
  while (!all_.empty()) all_.pop_back();
}

sql::Schema Features::schema() const {
  sql::Schema whole = sql::base_schema();
  for (const auto& feature : all_) whole.add(feature->schema());
  return whole;
}

std::vector<Feature*> Features::usable_without(Stores missing) const {
  std::vector<Feature*> usable;
  for (const auto& feature : all_) {
    const Stores needs = feature->needs();
    if (!(needs.database && missing.database) && !(needs.redis && missing.redis))
      usable.push_back(feature.get());
  }
  return usable;
}

void Features::close_all_but(std::initializer_list<const Feature*> kept) {
  for (const auto& [stage, feature] : closing_order_) {
    if (std::ranges::count(kept, feature) == 0) close_one(*feature);
  }
}

void Features::close_one(Feature& feature) {
  std::call_once(closed_.at(&feature), [&] { feature.close(); });
}

}  // namespace hotrow
