#pragma once

#include <map>
#include <set>
#include <string>

#include "base/loop.hpp"
#include "kafka/handle.hpp"

namespace hotrow::kafka {

// Reads the first message of some partitions every few seconds, outside any consumer group. For one thread.
class FirstMessages {
 public:
  FirstMessages(const KafkaConfig& kafka, std::string topic);
  ~FirstMessages();

  // The messages that have arrived since the last call, by partition. It does not wait. A partition that is
  // new among `partitions` is read at once, and an empty one as soon as it gets a message.
  std::map<std::int32_t, FirstMessage> poll(const std::set<std::int32_t>& partitions);

 private:
  struct Reading {
    bool is_fetching = false;
    Deadline next;
  };

  std::optional<FirstMessage> read(std::int32_t partition, Reading& reading);
  void stop(std::int32_t partition, Reading& reading);

  const std::string name_;
  const Handle handle_;
  const Topic topic_;
  std::map<std::int32_t, Reading> readings_;
};

}  // namespace hotrow::kafka
