#include <future>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "app/cli/child_process.hpp"
#include "app/cli/command.hpp"
#include "base/time.hpp"
#include "hotrow/client.hpp"
#include "lock/grant.hpp"

namespace hotrow::cli {
namespace {

constexpr int busy_status = 75;
constexpr int lost_status = 76;
constexpr auto time_to_clean_up = std::chrono::seconds(10);

struct LockFlags {
  std::string name;
  std::vector<std::string> words;
  std::string redis_url;
  bool redisson = false;
  LockOptions options;
};

void add_duration_flag(CLI::App& command, const std::string& name, Duration& value, const std::string& help) {
  const auto read = [name, &value](const std::string& text) {
    const auto parsed = text == "0" ? Duration::zero() : parse_duration(text);
    if (!parsed) throw CLI::ValidationError(name, "it must be a duration such as 250ms, 3s, 15m, 1h or 7d");
    value = *parsed;
  };
  command.add_option_function<std::string>(name, read, help)->type_name("DURATION");
}

// Not as a list option, which CLI11 would split where a word is in brackets, as `sh -c '[ -f a ]'` has.
void add_command_words(CLI::App& command, std::vector<std::string>& words) {
  const CLI::Option* program =
      command.add_option("COMMAND", "What to run and its arguments, after --")->required();
  command.prefix_command()->callback([&command, &words, program] {
    words = command.remaining();
    if (words.empty() || words.front() != "--") throw CLI::RequiredError("-- before COMMAND");
    words.front() = program->results().front();
  });
}

// Only what locks need, so that the command does not depend on the database.
Config lock_config(const LockFlags& flags, const std::optional<std::string>& file) {
  Config whole = file ? load_config(*file).value() : Config();
  Config config{.server = whole.server, .redis = whole.redis, .locks = whole.locks, .file = whole.file};
  if (flags.redis_url.empty()) {
    config.lines = whole.lines;
  } else {
    if (!config.redis) config.redis.emplace();
    config.redis->url = flags.redis_url;
  }
  config.locks.redisson = config.locks.redisson || flags.redisson;
  if (config.redis && config.redis->url == "embedded")
    throw Exception(Code::invalid_config,
                    "an embedded Redis belongs to one process; name a shared one with --redis");
  return config;
}

// A signal cancels the wait, and is left in `signal`.
Result<Lease> wait_for_lease(Call<Lease> locking, const Signals& signals, int& signal) {
  const auto cancel = locking.canceller();
  const auto promise = std::make_shared<std::promise<Result<Lease>>>();
  auto future = promise->get_future();
  locking.then([promise](Result<Lease> lease) {
    promise->set_value(std::move(lease));
    Signals::wake();
  });
  while (future.wait_for(Duration::zero()) != std::future_status::ready) {
    const int arrived = signals.next();
    if (arrived == SIGTSTP) Signals::suspend();
    if (arrived == SIGCHLD || arrived == SIGTSTP) continue;
    signal = arrived;
    cancel();
  }
  return future.get();
}

// The command's status, unless the lease was lost before it ended.
std::optional<int> supervise(const LockFlags& flags, const Lease& lease, const Signals& signals) {
  const std::stop_callback on_loss(lease.lost(), &Signals::wake);
  if (!lease.is_held()) return std::nullopt;
  ChildProcess child(flags.words, fmt::format("HOTROW_FENCE_TOKEN={}", lease.token()), signals);
  for (;;) {
    if (const int signal = signals.next(); signal != SIGCHLD) child.send(signal);
    const std::optional<int> status = child.poll();
    if (!lease.is_held()) break;
    // A shell that a signal has ended leaves its children at work, which still need the lock.
    if (status > signal_status) child.end(time_to_clean_up, lease.lost());
    if (status) return status;
    child.resume();
  }
  child.end(lock::safety_margin(flags.options.watchdog) / 2);  // so that it is gone before the lock is
  return std::nullopt;
}

int run_locked(const LockFlags& flags, const Config& config) {
  const Signals signals;
  const Client client = Client::open(config).value();
  int signal = 0;
  const Result<Lease> lease = wait_for_lease(client.lock(flags.name, flags.options), signals, signal);
  if (signal != 0) return signal_status + signal;
  if (!lease && lease.error().code == Code::busy) {
    fmt::print(stderr, "hotrow: {}\n", lease.error().detail);
    return busy_status;
  }
  if (const auto status = supervise(flags, lease.value(), signals)) {
    const Result<void> released = lease->release().get();
    if (released) return *status;
    if (released.error().code != Code::not_held) {
      fmt::print(stderr, "hotrow: the lock is left to lapse: {}\n", released.error().detail);
      return *status;
    }
  }
  fmt::print(stderr, "hotrow: the lock was lost before the command had finished\n");
  return lost_status;
}

}  // namespace

Action lock_command(CLI::App& command) {
  command.description("Run a command under a lock, like flock across machines");
  command.footer("The command gets HOTROW_FENCE_TOKEN. Exits with its status, 75 when busy, or 76 on loss.");
  const auto flags = std::make_shared<LockFlags>();
  command.add_option("NAME", flags->name, "The lock")->required();
  add_command_words(command, flags->words);
  const auto file = config_flag(command);
  command.add_option("--redis", flags->redis_url, "In place of redis.url; then no config is needed")
      ->type_name("URL");
  command.add_flag("--redisson", flags->redisson, "Share the lock with Redisson");
  command.add_flag_callback(
      "--shared", [flags] { flags->options.mode = LockMode::shared; },
      "Hold it together with other shared holders");
  command.add_option("--permits", flags->options.permits, "How many may hold it at once; by default 1");
  add_duration_flag(command, "--wait", flags->options.wait, "How long to wait for it; by default not at all");
  add_duration_flag(command, "--lease", flags->options.watchdog,
                    "How long it outlives a crash; by default 30s");
  return [flags, file, &command] {
    const bool reads_file = flags->redis_url.empty() || command.count("--config") > 0;
    return run_locked(*flags, lock_config(*flags, reads_file ? std::optional(file()) : std::nullopt));
  };
}

}  // namespace hotrow::cli
