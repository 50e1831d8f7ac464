#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "base/loop.hpp"
#include "kafka/handle.hpp"
#include "kafka/message.hpp"

namespace hotrow::kafka {

// Sends messages to one topic, in order. Once one has failed it sends no more, since a
// later message must not be stored before an earlier one. For one thread.
//
// The broker is what stops the messages that are already on their way, by the gap in their sequence numbers.
// But it takes any number from a producer that a partition does not know. So the first message to a partition
// is a probe, and nothing follows until it is acknowledged.
class Producer {
 public:
  Producer(const KafkaConfig& kafka, std::string topic);
  // Drops whatever is not acknowledged.
  ~Producer();

  // False if it cannot take the message now: wait(), require_sound(), and try again.
  bool send(const Message& message, std::int64_t event_id);
  // Until every message has its report, or for `time`.
  void wait(Duration time);
  // Throws Exception once a message has failed.
  void require_sound() const;
  // The event of the first message that is not acknowledged.
  std::optional<std::int64_t> first_open() const;

 private:
  struct DeliveryReport {
    std::int64_t event_id = 0;
    bool acknowledged = false;
  };

  Handle connect(const KafkaConfig& kafka);
  bool is_known_to_partition(std::string_view key) const;
  void on_report(const rd_kafka_message_t& report);

  const std::string topic_;
  std::deque<DeliveryReport> receipts_;  // from the first that is open
  rd_kafka_resp_err_t failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  bool probing_ = false;
  std::atomic<std::int32_t> partitions_ = 0;  // how many there are, once librdkafka's threads have learnt it
  std::map<std::int32_t, Clock::time_point> last_acknowledged_;  // by partition
  Handle handle_;
};

}  // namespace hotrow::kafka
