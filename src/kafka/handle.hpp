#pragma once

#include <memory>
#include <string>

#include <librdkafka/rdkafka.h>

#include "hotrow/config.hpp"
#include "kafka/identity.hpp"

namespace hotrow::kafka {

// A deleter for std::unique_ptr that calls one of librdkafka's destroy functions.
template <auto destroy>
struct Destroy {
  void operator()(auto* object) const { destroy(object); }
};

using Handle = std::unique_ptr<rd_kafka_t, Destroy<rd_kafka_destroy>>;
using Properties = std::unique_ptr<rd_kafka_conf_t, Destroy<rd_kafka_conf_destroy>>;
using Topic = std::unique_ptr<rd_kafka_topic_t, Destroy<rd_kafka_topic_destroy>>;
using Metadata = std::unique_ptr<const rd_kafka_metadata_t, Destroy<rd_kafka_metadata_destroy>>;
using Record = std::unique_ptr<rd_kafka_message_t, Destroy<rd_kafka_message_destroy>>;

// Our defaults, then the user's properties, then what the promises need. All of these throw BadSetting.
Properties producer_properties(const KafkaConfig& kafka);
Properties consumer_properties(const KafkaConfig& kafka, const std::string& group);
// For a consumer that is in no group, and wants one message at a time.
Properties sampling_properties(const KafkaConfig& kafka);
// It starts to connect, in the background.
Handle open(rd_kafka_type_t type, Properties properties);
// Throws `unavailable`. The Topic must not outlive `handle`.
Topic open_topic(const Handle& handle, const std::string& name);

// `record` is not an error.
Received to_received(std::string_view topic, const rd_kafka_message_t& record);

// For an error callback: updates `cause`, which says why no broker can be used. It is empty until then.
void note_connection_error(std::string& cause, int error, const char* text);

// Throws `unavailable`, unless there is no error.
void require_success(rd_kafka_resp_err_t error);
// Throws `unavailable` if the handle has had an error after which it does nothing more.
void require_alive(const Handle& handle);

}  // namespace hotrow::kafka
