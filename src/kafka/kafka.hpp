// What the engine sees of Kafka. In a build without librdkafka, all of it throws BadSetting.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/background.hpp"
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

// The body of both threads.
//
// Calls `work` again and again until `stop`, with a pause between the calls and a longer one after a failure.
// What it throws is reported as a failure of `task`. It must report its own success.
template <class Work>
void retry_forever(const std::stop_token& stop, Background& background, const Background::Task& task,
                   const Work& work) {
  background.report(task, done);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    Duration pause(500);
    try {
      work();
    } catch (const std::exception&) {
      if (!stop.stop_requested()) background.report(task, current_error());
      pause *= 2;
    }
    std::condition_variable_any().wait_for(lock, stop, pause, [] { return false; });
  }
}

}  // namespace kafka
}  // namespace hotrow
