// Loads in this process. Each keeps a fixed number of requests in flight: an answer starts the next request.
#pragma once

#include <cstdint>
#include <functional>
#include <latch>
#include <string>

#include "bench/recorder.hpp"
#include "hotrow/call.hpp"

namespace hotrow::bench {

// 32 random hex digits. Ids in order would flatter every index.
std::string random_id();
// As long, and made as a UUID of version 7 is: the millisecond, then random digits. It sorts after any
// random_id().
std::string time_ordered_id();
// From 1 to `keys`.
std::int64_t random_key(std::int64_t keys);

// Picks the product for a request, on any thread.
using Keys = std::function<std::int64_t()>;
inline std::int64_t hot_key() { return 1; }
Keys uniform_keys(std::int64_t count);
// The nth key is asked for an nth as often as the first.
Keys zipf_keys(std::int64_t count);

// Calls `request(thread)`, which blocks and throws on failure, again and again on each of `threads` threads.
Measurement load_from_threads(int threads, Seconds time, const std::function<void(int)>& request);

// Keeps `in_flight` of the Calls that `request()` starts under way, through Call::then.
template <class Request>
Measurement load_with_calls(int in_flight, Seconds time, Request request) {
  struct Load {
    void send(Clock::time_point now) {
      request().then([this, now](const auto& result) {
        const auto answered = Clock::now();
        if (!result) recorder.failed(result.error().detail);
        if (result && recorder.succeeded(now, answered)) return send(answered);
        ended.count_down();
      });
    }

    Request& request;
    Recorder recorder;
    std::latch ended;
  } load{request, Recorder(time), std::latch(in_flight)};

  for (int i = 0; i < in_flight; ++i) load.send(Clock::now());
  load.ended.wait();
  return load.recorder.finish();
}

}  // namespace hotrow::bench
