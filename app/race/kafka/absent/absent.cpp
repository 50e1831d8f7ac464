// Stands in for app/race/kafka in a build without librdkafka.
#include "app/race/strategy.hpp"

namespace hotrow::race {

Strategy kafka_strategy(Outcome (* /*buy*/)(Worker&, const Request&)) {
  return {.name = "kafka",
          .skip_reason = [](const Settings&) { return "this hotrow was built without librdkafka"; }};
}

}  // namespace hotrow::race
