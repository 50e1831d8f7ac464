#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/loop.hpp"
#include "kafka/handle.hpp"

namespace hotrow::kafka {

// A member of a consumer group, on one topic. For one thread.
class Consumer {
 public:
  using Offsets = std::map<std::int32_t, std::int64_t>;  // by partition

  // `on_revoke` is called inside poll() and the destructor, while the partition's offset can still be stored.
  Consumer(const KafkaConfig& kafka, const std::string& group, std::string topic,
           std::function<void(std::int32_t partition)> on_revoke);
  // Commits what is stored, and leaves the group.
  ~Consumer();

  // Null if nothing came in time. Throws Exception if the consumer is broken.
  Record poll(Duration time);
  // An error from when Kafka has reported one until the topic can be read again. It may block for a moment.
  Result<void> health();
  // The partitions that the group has assigned to it now.
  std::set<std::int32_t> partitions() const;
  // Commits this offset, even if it is a lower one, for the next consumer of the partition. It blocks, and
  // throws Exception.
  void commit(std::int32_t partition, std::int64_t offset);
  // The offsets of the next messages to read, which are committed within a second.
  void store(const Offsets& offsets);
  // The messages from these offsets on, as of the last fetch.
  std::int64_t lag(const Offsets& offsets) const;
  // Of the partitions that it has now. Those that it gets later are not paused.
  void pause();
  // Undoes pause(). It does nothing if it is not paused.
  void resume();

 private:
  using Partitions =
      std::unique_ptr<rd_kafka_topic_partition_list_t, Destroy<rd_kafka_topic_partition_list_destroy>>;

  Partitions assignment() const;
  Partitions to_list(const Offsets& offsets) const;
  bool can_reach_topic() const;
  void rebalance(bool assigned, rd_kafka_topic_partition_list_t* partitions);

  const std::string topic_;
  const std::function<void(std::int32_t)> on_revoke_;
  bool paused_ = false;
  std::string error_;  // empty while all is well
  std::optional<Deadline> next_health_check_;
  Handle handle_;
};

}  // namespace hotrow::kafka
