#include "kafka/handle.hpp"

#include <array>
#include <map>
#include <tuple>

#include <syslog.h>

#include "base/assert.hpp"
#include "base/log.hpp"
#include "base/setting.hpp"

namespace hotrow::kafka {
namespace {

using Pairs = std::map<std::string, std::string>;
using Reason = std::array<char, 512>;

Setting properties_setting() { return Setting("kafka") / "properties"; }

Pairs default_properties(const KafkaConfig& kafka) {
  return {
      {"bootstrap.servers", kafka.brokers},
      {"client.id", "hotrow"},
      {"reconnect.backoff.max.ms", "2000"},
      {"topic.metadata.refresh.interval.ms", "10000"},  // a consumer finds a new topic no other way
      {"queue.buffering.max.kbytes", "32768"},
      {"auto.offset.reset", "earliest"},
      {"auto.commit.interval.ms", "1000"},
      {"session.timeout.ms", "10000"},
  };
}

// No message is ever skipped: it is sent until it is stored, or else the producer stops.
Pairs producer_needs() {
  return {{"enable.idempotence", "true"},
          {"enable.gapless.guarantee", "true"},
          {"message.timeout.ms", "0"},
          {"delivery.timeout.ms", "0"},
          {"delivery.report.only.error", "false"},
          {"partitioner", "murmur2_random"}};
}

// Only the offsets that we store are committed.
Pairs consumer_needs() { return {{"enable.auto.offset.store", "false"}, {"enable.auto.commit", "true"}}; }

void set_property(const Properties& properties, const std::string& name, const std::string& value) {
  Reason reason{};
  if (rd_kafka_conf_set(properties.get(), name.c_str(), value.c_str(), reason.data(), reason.size()) ==
      RD_KAFKA_CONF_OK) {
    return;
  }
  (properties_setting() / name)
      .refuse(reason.data(), "use librdkafka's names and values, which are not all Java's");
}

// librdkafka repeated its nonce in SCRAM's last message, which Kafka 4 answers as it does a wrong password.
std::string with_known_cause(std::string_view text) {
  constexpr int first_with_valid_scram = 0x02060100;
  const bool is_refused_login = text.find("invalid credentials with SASL mechanism SCRAM") != text.npos;
  if (!is_refused_login || rd_kafka_version() >= first_with_valid_scram) return std::string(text);
  return fmt::format(
      "{}; if the password is right, the cause is librdkafka {}: SCRAM with Kafka 4 needs librdkafka 2.6.1 "
      "or "
      "later, as Debian 13 has",
      text, rd_kafka_version_str());
}

// One list of properties serves producers and consumers, and each would warn of the other's. Fatal errors
// are thrown.
void write_log(const rd_kafka_t* /*handle*/, int level, const char* facility, const char* text) {
  if (std::string_view(facility) == "CONFWARN" || std::string_view(facility) == "FATAL") return;
  log::write(level <= LOG_WARNING ? log::Level::warning : log::Level::info,
             "Kafka: " + with_known_cause(text));
}

Properties make_properties(const KafkaConfig& kafka, const Pairs& defaults, const Pairs& needs) {
  for (const char* name : {"group.id", "transactional.id"}) {
    if (!kafka.properties.contains(name)) continue;
    (properties_setting() / name).refuse("it cannot be set here", "remove it; a pool's intake has `group`");
  }
  Properties properties(rd_kafka_conf_new());
  for (const auto& [name, value] : defaults) set_property(properties, name, value);
  for (const auto& [name, value] : kafka.properties) set_property(properties, name, value);
  for (const auto& [name, value] : needs) {
    if (const auto given = kafka.properties.find(name);
        given != kafka.properties.end() && given->second != value) {
      (properties_setting() / name).refuse("hotrow's promises need it to be " + value, "remove it");
    }
    set_property(properties, name, value);
  }
  rd_kafka_conf_set_log_cb(properties.get(), write_log);
  rd_kafka_conf_set_error_cb(properties.get(),
                             [](rd_kafka_t*, int, const char*, void*) {});  // it has been logged
  return properties;
}

}  // namespace

Properties producer_properties(const KafkaConfig& kafka) {
  return make_properties(kafka, default_properties(kafka), producer_needs());
}

Properties consumer_properties(const KafkaConfig& kafka, const std::string& group) {
  Pairs defaults = default_properties(kafka);
  defaults["group.id"] = group;
  return make_properties(kafka, defaults, consumer_needs());
}

// Its errors are those of the group's consumer, which logs them.
Properties sampling_properties(const KafkaConfig& kafka) {
  Properties properties = make_properties(kafka, default_properties(kafka), consumer_needs());
  const Pairs sampling{{"enable.auto.commit", "false"},       {"auto.offset.reset", "earliest"},
                       {"queued.min.messages", "1"},          {"fetch.wait.max.ms", "100"},
                       {"max.partition.fetch.bytes", "4096"}, {"log_level", "0"}};
  for (const auto& [name, value] : sampling) set_property(properties, name, value);
  // The simple consumer reads the topic's property of this name.
  rd_kafka_topic_conf_set(rd_kafka_conf_get_default_topic_conf(properties.get()), "auto.commit.enable",
                          "false", nullptr, 0);
  return properties;
}

Handle open(rd_kafka_type_t type, Properties properties) {
  Reason reason{};
  Handle handle(rd_kafka_new(type, properties.get(), reason.data(), reason.size()));
  if (!handle) properties_setting().refuse(reason.data(), "fix the property that this names");
  std::ignore = properties.release();  // the handle has them now
  return handle;
}

Topic open_topic(const Handle& handle, const std::string& name) {
  Topic topic(rd_kafka_topic_new(handle.get(), name.c_str(), nullptr));
  if (!topic) throw Exception(Code::unavailable, rd_kafka_err2str(rd_kafka_last_error()));
  return topic;
}

Received to_received(std::string_view topic, const rd_kafka_message_t& record) {
  HOTROW_ASSERT(record.err == RD_KAFKA_RESP_ERR_NO_ERROR);
  Received message{.position = {topic, record.partition, record.offset},
                   .time_ms = rd_kafka_message_timestamp(&record, nullptr),
                   .key = {static_cast<const char*>(record.key), record.key_len}};
  if (record.payload) message.value.emplace(static_cast<const char*>(record.payload), record.len);
  rd_kafka_headers_t* headers = nullptr;
  const void* trace = nullptr;
  std::size_t size = 0;
  if (!rd_kafka_message_headers(&record, &headers) &&
      !rd_kafka_header_get_last(headers, "traceparent", &trace, &size) && trace)
    message.traceparent = {static_cast<const char*>(trace), size};
  return message;
}

// A refused login is followed by the news that all brokers are down, which says less.
void note_connection_error(std::string& cause, int error, const char* text) {
  if (error == RD_KAFKA_RESP_ERR__AUTHENTICATION ||
      (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && cause.empty()))
    cause = with_known_cause(text);
}

void require_success(rd_kafka_resp_err_t error) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw Exception(Code::unavailable, rd_kafka_err2str(error));
}

void require_alive(const Handle& handle) {
  Reason reason{};
  if (rd_kafka_fatal_error(handle.get(), reason.data(), reason.size()) == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  throw Exception(Code::unavailable, reason.data());
}

}  // namespace hotrow::kafka
