#include "app/monitor/source.hpp"

#include <utility>

#include "client/engine.hpp"
#include "counter/service.hpp"
#include "lock/service.hpp"
#include "stock/service.hpp"
#include "workflow/service.hpp"

namespace hotrow::monitor {
namespace {

double growth(double& total, double now) { return now - std::exchange(total, now); }

template <class Worker>
Source source_of(Worker& worker) {
  return {.hot_keys = worker.hot_keys, .batching = std::bind_front(&Worker::batching, &worker)};
}

}  // namespace

Tally Source::end_second(Time time, std::chrono::duration<double> period) {
  if (batching) {
    const Histogram& sizes = batching().sizes;
    tally.batches = growth(totals.batches, static_cast<double>(sizes.count()));
    tally.batched = growth(totals.batched, sizes.sum());
  }
  if (intake_orders) tally.from_kafka = growth(totals.from_kafka, static_cast<double>(*intake_orders));
  timeline.add(time, period, tally);
  ranking.add_second(hot_keys.take());
  return std::exchange(tally, {});
}

Sources sources_of(Engine& engine) {
  Sources sources;
  for (const auto& [name, pool] : engine.pools) {
    Source& source = sources.emplace("stock/" + name, source_of(*pool)).first->second;
    if (pool->binding().config.intake) source.intake_orders = &pool->intake_orders;
  }
  for (const auto& [name, counter] : engine.counters)
    sources.emplace("counters/" + name, source_of(*counter));
  for (const auto& [name, workflow] : engine.workflows)
    sources.emplace("workflows/" + name, source_of(*workflow));
  if (engine.locks) sources.emplace("locks", Source{.hot_keys = engine.locks->hot_keys});
  return sources;
}

}  // namespace hotrow::monitor
