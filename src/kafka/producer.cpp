#include "kafka/producer.hpp"

#include <tuple>

namespace hotrow::kafka {
namespace {

// As Java's producer chooses.
std::int32_t partition_of(const void* key, std::size_t size, std::int32_t partitions) {
  return rd_kafka_msg_partitioner_murmur2(nullptr, key, size, partitions, nullptr, nullptr);
}

}  // namespace

Producer::Producer(const KafkaConfig& kafka, std::string topic)
    : topic_(std::move(topic)), handle_(connect(kafka)) {}

Producer::~Producer() {
  rd_kafka_purge(handle_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  rd_kafka_poll(handle_.get(), 0);
}

Handle Producer::connect(const KafkaConfig& kafka) {
  Properties properties = producer_properties(kafka);
  rd_kafka_conf_set_opaque(properties.get(), this);
  rd_kafka_conf_set_dr_msg_cb(properties.get(),
                              [](rd_kafka_t*, const rd_kafka_message_t* report, void* self) {
                                static_cast<Producer*>(self)->on_report(*report);
                              });
  rd_kafka_topic_conf_t* const topic = rd_kafka_conf_get_default_topic_conf(properties.get());
  rd_kafka_topic_conf_set_opaque(topic, this);
  rd_kafka_topic_conf_set_partitioner_cb(topic, [](const rd_kafka_topic_t*, const void* key, std::size_t size,
                                                   std::int32_t partitions, void* self, void*) {
    static_cast<Producer*>(self)->partitions_ = partitions;
    return partition_of(key, size, partitions);
  });
  return open(RD_KAFKA_PRODUCER, std::move(properties));
}

// A partition forgets a producer that has been silent for long.
bool Producer::is_known_to_partition(std::string_view key) const {
  if (partitions_ == 0) return false;
  const auto last = last_acknowledged_.find(partition_of(key.data(), key.size(), partitions_));
  return last != last_acknowledged_.end() && Clock::now() - last->second < std::chrono::minutes(1);
}

bool Producer::send(const Message& message, std::int64_t event_id) {
  if (probing_ && !receipts_.empty()) return false;
  probing_ = !is_known_to_partition(message.key);
  std::unique_ptr<rd_kafka_headers_t, Destroy<rd_kafka_headers_destroy>> headers(
      rd_kafka_headers_new(message.headers.size()));
  for (const auto& [name, value] : message.headers) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the sizes go along
    rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), value.data(), std::ssize(value));
  }
  DeliveryReport& receipt = receipts_.emplace_back(DeliveryReport{.event_id = event_id});
  const auto error = rd_kafka_producev(handle_.get(), RD_KAFKA_VTYPE_TOPIC, topic_.c_str(),
                                       RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY,
                                       message.key.data(), message.key.size(), RD_KAFKA_VTYPE_VALUE,
                                       message.value.data(), message.value.size(), RD_KAFKA_VTYPE_HEADERS,
                                       headers.get(), RD_KAFKA_VTYPE_OPAQUE, &receipt, RD_KAFKA_VTYPE_END);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    receipts_.pop_back();
    // It may only be that the queue is full, and the messages before it get their chance in any case.
    if (receipts_.empty()) failure_ = error;
    return false;
  }
  std::ignore = headers.release();  // the message has them now
  return true;
}

void Producer::wait(Duration time) { rd_kafka_flush(handle_.get(), static_cast<int>(time.count())); }

void Producer::require_sound() const {
  require_alive(handle_);
  require_success(failure_);
}

std::optional<std::int64_t> Producer::first_open() const {
  return receipts_.empty() ? std::nullopt : std::optional(receipts_.front().event_id);
}

void Producer::on_report(const rd_kafka_message_t& report) {
  if (failure_ == RD_KAFKA_RESP_ERR_NO_ERROR) failure_ = report.err;
  if (report.err != RD_KAFKA_RESP_ERR_NO_ERROR) return;
  static_cast<DeliveryReport*>(report._private)->acknowledged = true;
  last_acknowledged_[report.partition] = Clock::now();
  while (!receipts_.empty() && receipts_.front().acknowledged) receipts_.pop_front();
}

}  // namespace hotrow::kafka
