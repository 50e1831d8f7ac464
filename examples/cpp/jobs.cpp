#include <semaphore>

#include "tour.hpp"

namespace tour {

// Its config is made of structs, with no file. Jobs need no Redis.
void jobs() {
  std::counting_semaphore<> reported(0);

  hotrow::Config config;
  config.database = {.url = "sqlite:shop.db"};
  config.jobs["weekly"] = {.cron = "0 9 * * MON", .zone = "Asia/Seoul", .type = "report"};
  config.job_handlers["report"] = [&](const hotrow::JobContext& run) {
    std::cout << run.job << " runs, in attempt " << run.attempt << '\n';
    reported.release();
  };
  const hotrow::Client client = hotrow::Client::open(config).value();
  client.job("weekly")->run().get().value();  // now, as well as on Monday

  reported.acquire();
}

}  // namespace tour
