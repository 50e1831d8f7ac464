#include "kafka/feature/feature.hpp"

#include "event/cursor.hpp"
#include "kafka/feature/embedded.hpp"
#include "kafka/kafka.hpp"

namespace hotrow::kafka {

sql::Schema Feature::schema() const {
  return {.files = sql::migration_files(feature::embedded::names, feature::embedded::all),
          .name_columns = {{"stock", "intake_id", "pool"}, {"stock", "intake_partition", "pool"}}};
}

void Feature::validate() const {
  if (config().kafka) require_usable(*config().kafka);
}

void Feature::after_start(const Context& context) {
  if (!config().kafka) return;
  const KafkaConfig& brokers = *config().kafka;
  const auto relay = [&](const SourceConfig& source, event::Feed& feed) {
    for (const std::string& topic : event::topics_of(source))
      threads_.push_back(start_relay(context, brokers, source, feed, topic));
  };
  for (const auto& [name, service] : workflows_.services())
    relay(config().workflows.at(name), service->feed());
  for (const auto& [name, pool] : pools_.services()) {
    relay(config().stock.at(name), pool->feed());
    if (config().stock.at(name).intake) threads_.push_back(start_intake(context, brokers, *pool));
  }
}

void Feature::check(Findings& findings) const {
  if (!config().kafka) return;
  findings.run([&] {
    for (Finding& finding : kafka::check(config())) findings.add(std::move(finding));
  });
}

void Feature::activity(const ActivityQuery& /*query*/, Activity& activity) {
  for (const auto& [name, pool] : pools_.services()) {
    const auto& intake = config().stock.at(name).intake;
    if (!intake) continue;
    activity.sources[pools_.source_name(name)].intake = Activity::Intake{
        .topic = intake->topic, .orders = pool->intake_orders.load(), .lag = pool->intake_lag.load()};
  }
}

void Feature::stats(const Context& /*context*/, StatsRequest& request) {
  const auto add_backlog = [&](const SourceConfig& source, event::Feed& feed) {
    if (source.publish.empty()) return;
    const auto keep = [&request, &feed](std::vector<Backlog> topics) {
      request.stats.backlogs[feed.source()] = std::move(topics);
    };
    request.database_reads.push_back(
        StatsRequest::read([&feed] { return feed.backlog(); }, keep, feed.source()));
  };
  for (const auto& [name, pool] : pools_.services()) add_backlog(config().stock.at(name), pool->feed());
  for (const auto& [name, service] : workflows_.services())
    add_backlog(config().workflows.at(name), service->feed());
}

void Feature::close() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
}

}  // namespace hotrow::kafka
