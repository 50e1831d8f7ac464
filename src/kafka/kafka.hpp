// What the engine sees of Kafka. In a build without librdkafka, all of it throws BadSetting.
#pragma once

#include <thread>
#include <vector>

#include "base/context.hpp"
#include "hotrow/check.hpp"
#include "hotrow/stock.hpp"

namespace hotrow {
namespace event {
class Feed;
}

namespace kafka {

// Throws BadSetting unless librdkafka accepts the settings. It connects to nothing.
void require_usable(const KafkaConfig& kafka);
// Asks the brokers for the config's topics. It blocks, and throws BadSetting.
std::vector<Finding> check(const Config& config);

// librdkafka blocks, so each of these is a thread. Stop and join it before anything that it was given closes.
std::jthread start_relay(Context context, const KafkaConfig& kafka, const SourceConfig& source,
                         event::Feed& feed, const std::string& topic);
std::jthread start_intake(Context context, const KafkaConfig& kafka, stock::Service& pool);

}  // namespace kafka
}  // namespace hotrow
