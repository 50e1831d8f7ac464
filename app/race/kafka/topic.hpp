// The scratch topic of the `kafka` strategy, which has one partition. All of this blocks, and throws
// Exception.
#pragma once

#include <string>

#include "app/race/settings.hpp"
#include "kafka/handle.hpp"

namespace hotrow::race {

// A producer or a consumer of the topic.
class Topic {
 public:
  using Configure = void (*)(rd_kafka_conf_t*);

  Topic(const Settings& settings, rd_kafka_type_t type, Configure configure = nullptr);

  // librdkafka's handles, which live as long as this object.
  rd_kafka_t* client() const { return client_.get(); }
  rd_kafka_topic_t* get() const { return topic_.get(); }

 private:
  kafka::Handle client_;
  std::unique_ptr<rd_kafka_topic_t, kafka::Destroy<rd_kafka_topic_destroy>> topic_;
};

// Throws `unavailable` if no broker answers.
void create_topic(const Settings& settings);
void delete_topic(const Settings& settings);

}  // namespace hotrow::race
