// Stands in for src/kafka in a build without librdkafka.
#include "base/setting.hpp"
#include "kafka/kafka.hpp"

namespace hotrow::kafka {
namespace {

[[noreturn]] void refuse_kafka() {
  Setting("kafka").refuse("this hotrow was built without librdkafka",
                          "install librdkafka-dev and build with -DHOTROW_KAFKA=ON, or remove [kafka]");
}

}  // namespace

void require_usable(const KafkaConfig& /*kafka*/) { refuse_kafka(); }

std::vector<Finding> check(const Config& /*config*/) { refuse_kafka(); }

std::jthread start_relay(Context /*context*/, const KafkaConfig& /*kafka*/, const SourceConfig& /*source*/,
                         event::Feed& /*feed*/, const std::string& /*topic*/) {
  refuse_kafka();
}

std::jthread start_intake(Context /*context*/, const KafkaConfig& /*kafka*/, stock::Service& /*pool*/) {
  refuse_kafka();
}

}  // namespace hotrow::kafka
