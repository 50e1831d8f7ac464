#include "app/cli/service.hpp"

#include <csignal>
#include <iostream>

#include <semaphore.h>
#include <sys/resource.h>

#include "app/http/server/server.hpp"
#include "base/log.hpp"
#include "config/validate.hpp"

namespace hotrow::cli {
namespace {

// Caught, not blocked and waited for, because child processes would inherit a blocked signal.
class StopSignals {
 public:
  StopSignals() {
    sem_init(&arrived, 0, 0);
    for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, [](int) { sem_post(&arrived); });
  }

  void wait() const {
    while (sem_wait(&arrived) != 0) {
    }
  }

 private:
  static inline sem_t arrived;
};

// The usual soft limit of 1,024 is less than one busy sale.
void raise_descriptor_limit() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

void serve_until_stopped(const Client& client, dashboard::Shop shop, const Greeting& greeting) {
  const StopSignals stop;
  const dashboard::MonitoredServer server(client, shop);
  std::cout << "hotrow is listening on " << server.url() << '\n'
            << (greeting ? greeting(server.url()) : "") << std::flush;
  stop.wait();
  log::info("finishing what is in flight");
}

}  // namespace

void run_service(const std::string& config_file, const std::optional<std::string>& listen,
                 dashboard::Shop shop, const Greeting& greeting) {
  raise_descriptor_limit();
  Config config = load_config(config_file).value();
  if (listen) config.server.listen = *listen;
  try {
    http::check_listen(config);  // before anything is migrated
    const Client client = Client::open(config).value();
    serve_until_stopped(client, shop, greeting);
    client.close();
  } catch (const BadSetting& bad) {
    if (listen && bad.setting == "server.listen")
      throw Exception(config::to_error({}, BadSetting("--listen", bad.what(), bad.fix)));
    throw Exception(config::to_error(config, bad));
  }
}

}  // namespace hotrow::cli
