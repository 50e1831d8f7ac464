#include "kafka/first_messages.hpp"

namespace hotrow::kafka {

FirstMessages::FirstMessages(const KafkaConfig& kafka, std::string topic)
    : name_(std::move(topic)),
      handle_(open(RD_KAFKA_CONSUMER, sampling_properties(kafka))),
      topic_(open_topic(handle_, name_)) {}

FirstMessages::~FirstMessages() {
  for (auto& [partition, reading] : readings_) stop(partition, reading);
}

std::map<std::int32_t, FirstMessage> FirstMessages::poll(const std::set<std::int32_t>& partitions) {
  rd_kafka_poll(handle_.get(), 0);
  for (const std::int32_t partition : partitions) readings_.try_emplace(partition);
  std::map<std::int32_t, FirstMessage> found;
  for (auto& [partition, reading] : readings_) {
    if (!partitions.contains(partition)) {
      stop(partition, reading);
      reading.next = {};
    } else if (auto first = read(partition, reading)) {
      found[partition] = std::move(*first);
    }
  }
  return found;
}

// A fetch that brings nothing is started again, since the partition's first offset may have changed.
std::optional<FirstMessage> FirstMessages::read(std::int32_t partition, Reading& reading) {
  constexpr std::chrono::seconds read_every(5);
  while (reading.is_fetching) {
    const Record record(rd_kafka_consume(topic_.get(), partition, 0));
    if (!record) break;
    if (record->err != RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    const Received message = to_received(name_, *record);
    stop(partition, reading);
    return FirstMessage{record->offset, message.time_ms, fingerprint_of(message)};
  }
  if (Clock::now() < reading.next) return std::nullopt;
  stop(partition, reading);
  reading = {.is_fetching = rd_kafka_consume_start(topic_.get(), partition, RD_KAFKA_OFFSET_BEGINNING) == 0,
             .next = Clock::now() + read_every};
  return std::nullopt;
}

void FirstMessages::stop(std::int32_t partition, Reading& reading) {
  if (std::exchange(reading.is_fetching, false)) rd_kafka_consume_stop(topic_.get(), partition);
}

}  // namespace hotrow::kafka
