#include <set>
#include <span>

#include <fmt/core.h>

#include "base/setting.hpp"
#include "event/cursor.hpp"
#include "kafka/handle.hpp"
#include "kafka/kafka.hpp"

namespace hotrow::kafka {
namespace {

std::set<std::string> configured_topics(const Config& config) {
  std::set<std::string> topics;
  for (const auto& [name, workflow] : config.workflows) topics.merge(event::topics_of(workflow));
  for (const auto& [name, pool] : config.stock) {
    topics.merge(event::topics_of(pool));
    if (pool.intake) topics.insert(pool.intake->topic);
  }
  return topics;
}

// It asks for all, since asking for one may create it.
std::set<std::string> existing_topics(const KafkaConfig& kafka) {
  std::string cause;
  Properties properties = producer_properties(kafka);
  rd_kafka_conf_set_opaque(properties.get(), &cause);
  rd_kafka_conf_set_error_cb(properties.get(), [](rd_kafka_t*, int error, const char* text, void* noted) {
    note_connection_error(*static_cast<std::string*>(noted), error, text);
  });
  const Handle handle = open(RD_KAFKA_PRODUCER, std::move(properties));
  const rd_kafka_metadata_t* answer = nullptr;
  if (const auto error = rd_kafka_metadata(handle.get(), 1, nullptr, &answer, 5000)) {
    rd_kafka_poll(handle.get(), 0);
    Setting("kafka.brokers")
        .refuse(fmt::format("cannot reach Kafka: {}", cause.empty() ? rd_kafka_err2str(error) : cause),
                "see that a broker is up there, and that the security properties are right");
  }
  const Metadata metadata(answer);
  std::set<std::string> topics;
  for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) topics.insert(topic.topic);
  return topics;
}

void try_without_brokers(rd_kafka_type_t type, Properties properties) {
  rd_kafka_conf_set(properties.get(), "bootstrap.servers", nullptr, nullptr, 0);
  open(type, std::move(properties));
}

}  // namespace

void require_usable(const KafkaConfig& kafka) {
  try_without_brokers(RD_KAFKA_PRODUCER, producer_properties(kafka));
  try_without_brokers(RD_KAFKA_CONSUMER, consumer_properties(kafka, "hotrow"));
}

std::vector<Finding> check(const Config& config) {
  require_usable(*config.kafka);
  const std::set<std::string> existing = existing_topics(*config.kafka);
  std::vector<Finding> findings{{.subject = "kafka", .text = "reached " + config.kafka->brokers}};
  for (const std::string& topic : configured_topics(config)) {
    if (existing.contains(topic)) continue;
    findings.push_back({.level = Finding::Level::warning,
                        .subject = "kafka",
                        .text = fmt::format("there is no topic \"{}\" that this user may see", topic),
                        .fix = "create it, unless the brokers create topics by themselves"});
  }
  return findings;
}

}  // namespace hotrow::kafka
