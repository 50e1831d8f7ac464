#pragma once

#include <memory>
#include <string>

#include <librdkafka/rdkafka.h>

#include "hotrow/config.hpp"

namespace hotrow::kafka {

template <auto destroy>
struct Destroy {
  void operator()(auto* object) const { destroy(object); }
};

using Handle = std::unique_ptr<rd_kafka_t, Destroy<rd_kafka_destroy>>;
using Properties = std::unique_ptr<rd_kafka_conf_t, Destroy<rd_kafka_conf_destroy>>;

// Our defaults, then the user's properties, then what the promises rest on. All of these throw BadSetting.
Properties producer_properties(const KafkaConfig& kafka);
Properties consumer_properties(const KafkaConfig& kafka, const std::string& group);
// It starts to connect, in the background.
Handle open(rd_kafka_type_t type, Properties properties);

// Throws `unavailable`, unless there is no error.
void require_success(rd_kafka_resp_err_t error);
// Throws `unavailable` if the handle has had an error after which it does nothing more.
void require_alive(const Handle& handle);

}  // namespace hotrow::kafka
