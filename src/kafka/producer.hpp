#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "kafka/handle.hpp"
#include "kafka/message.hpp"

namespace hotrow::kafka {

// Sends messages to one topic, in order. Once one has failed it sends no more, since a
// later message must not be stored before an earlier one. For one thread.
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
  struct Receipt {
    std::int64_t event_id = 0;
    bool acknowledged = false;
  };

  Handle connect(const KafkaConfig& kafka);
  void on_report(const rd_kafka_message_t& report);

  const std::string topic_;
  std::deque<Receipt> receipts_;  // from the first that is open
  rd_kafka_resp_err_t failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  Handle handle_;
};

}  // namespace hotrow::kafka
