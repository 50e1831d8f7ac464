#include "bench/load.hpp"

#include <algorithm>
#include <exception>
#include <random>
#include <thread>
#include <vector>

#include <fmt/core.h>

#include "base/time.hpp"

namespace hotrow::bench {
namespace {

std::uint64_t random_bits() {
  thread_local std::mt19937_64 generator(std::random_device{}());
  return generator();
}

void repeat(Recorder& recorder, const std::function<void(int)>& request, int thread) try {
  Clock::time_point sent;
  do {
    sent = Clock::now();
    request(thread);
  } while (recorder.succeeded(sent, Clock::now()));
} catch (const std::exception& error) {
  recorder.failed(error.what());
}

}  // namespace

std::string random_id() { return fmt::format("{:016x}{:016x}", random_bits(), random_bits()); }

std::string time_ordered_id() { return fmt::format("g{:015x}{:016x}", to_ms(wall_time()), random_bits()); }

std::int64_t random_key(std::int64_t keys) {
  return 1 + static_cast<std::int64_t>(random_bits() >> 1) % keys;
}

Keys uniform_keys(std::int64_t count) {
  return [count] { return random_key(count); };
}

Keys zipf_keys(std::int64_t count) {
  constexpr std::int64_t scale = 1'000'000;
  std::vector<std::int64_t> bounds;
  for (std::int64_t key = 1, sum = 0; key <= count; ++key) bounds.push_back(sum += scale / key);
  return
      [bounds] { return 1 + (std::ranges::lower_bound(bounds, random_key(bounds.back())) - bounds.begin()); };
}

Measurement load_from_threads(int threads, Seconds time, const std::function<void(int)>& request) {
  Recorder recorder(time);
  std::vector<std::jthread> running;
  running.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    running.emplace_back(repeat, std::ref(recorder), std::cref(request), thread);
  }
  running.clear();
  return recorder.finish();
}

}  // namespace hotrow::bench
