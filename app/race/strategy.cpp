#include "app/race/strategy.hpp"

#include <atomic>
#include <csignal>
#include <ctime>
#include <stdexcept>

namespace hotrow::race {
namespace {

class Stateless final : public Instance {
 public:
  using Serve = Outcome (*)(Worker&, const Request&);

  Stateless(const Settings& /*settings*/, Serve function) : serve_(function) {}

  Outcome serve(Worker& worker, const Request& request) override { return serve_(worker, request); }

 private:
  Serve serve_;
};

constexpr std::time_t seconds_to_clean_up = 3;

std::atomic<int> first_signal = 0;
std::atomic<std::time_t> first_signal_time = 0;

void note_signal(int signal) {
  const std::time_t now = std::time(nullptr);
  if (first_signal == 0) {
    first_signal_time = now;
    first_signal = signal;
  } else if (now - first_signal_time > seconds_to_clean_up) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

Strategy::Start serving(Outcome (*serve)(Worker&, const Request&)) { return starting<Stateless>(serve); }

void defer_interruptions() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, note_signal);
  if (std::signal(SIGHUP, note_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // as under nohup
}

int interruption() { return first_signal; }

void throw_if_interrupted() {
  if (interruption()) throw std::runtime_error("interrupted");
}

}  // namespace hotrow::race
