#include "app/cli/service.hpp"

#include <atomic>
#include <csignal>
#include <ctime>
#include <iostream>

#include <semaphore.h>
#include <sys/resource.h>

#include "app/cli/supervisor.hpp"
#include "base/log.hpp"
#include "config/validate.hpp"

namespace hotrow::cli {
namespace {

// Caught, not blocked and waited for, because child processes would inherit a blocked signal.
class ServiceSignals {
 public:
  ServiceSignals() {
    sem_init(&arrived, 0, 0);
    std::signal(SIGHUP, note);
  }

  // Until this, they end the process at once, which a long migration survives.
  void catch_stop() const {
    for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, note);
  }

  // Returns after a signal, or after a second.
  void wait() const {
    timespec until{};
    clock_gettime(CLOCK_REALTIME, &until);
    ++until.tv_sec;
    sem_timedwait(&arrived, &until);
  }

  bool asks_to_stop() const { return stop; }
  bool take_reload() const { return reload.exchange(false); }

 private:
  static void note(int signal) {
    (signal == SIGHUP ? reload : stop) = true;
    sem_post(&arrived);
  }

  static inline sem_t arrived;
  static inline std::atomic<bool> stop = false;
  static inline std::atomic<bool> reload = false;
};

// The usual soft limit of 1,024 is less than one busy sale.
void raise_descriptor_limit() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

// Reads the config, and runs `use` on it. Whatever is wrong is thrown as an Exception that says where.
void with_config(const ServiceOptions& options, const std::function<void(const Config&)>& use) {
  Config config = load_config(options.config_file).value();
  if (options.listen) config.server.listen = *options.listen;
  config.testing = options.testing;
  try {
    use(config);
  } catch (const BadSetting& bad) {
    if (options.listen && bad.setting == "server.listen")
      throw Exception(config::to_error({}, BadSetting("--listen", bad.what(), bad.fix)));
    throw Exception(config::to_error(config, bad));
  }
}

void reload(const ServiceOptions& options, Supervisor& supervisor) try {
  with_config(options, [&](const Config& config) { supervisor.reload(config); });
  log::info("the config has been reloaded");
} catch (const Exception& refusal) {
  log::error("the reload is refused, and the old config stays: {}", refusal.what());
}

}  // namespace

void run_service(const ServiceOptions& options, const Greeting& greeting) {
  raise_descriptor_limit();
  const ServiceSignals signals;
  std::optional<Supervisor> supervisor;
  with_config(options, [&](const Config& config) { supervisor.emplace(config, options.shop); });
  supervisor->start();
  signals.catch_stop();
  std::cout << "hotrow is listening on " << supervisor->url() << '\n'
            << (greeting ? greeting(supervisor->url()) : "") << std::flush;
  for (signals.wait(); !signals.asks_to_stop(); signals.wait()) {
    if (signals.take_reload()) reload(options, *supervisor);
    supervisor->reconnect();
  }
  log::info("finishing what is in flight");
}

}  // namespace hotrow::cli
