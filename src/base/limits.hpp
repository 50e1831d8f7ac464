// What one request may contain, from C++ as over HTTP, and how requests are weighed against a limit.
#pragma once

#include <chrono>
#include <cstddef>

namespace hotrow::limits {

inline constexpr std::size_t body_bytes = 1U << 20;
inline constexpr std::size_t data_bytes = 64U << 10;
inline constexpr std::size_t event_bytes = 900'000;   // Kafka's default limit, less room for the envelope
inline constexpr std::size_t lines = 5'000;           // also keys in one read
inline constexpr std::size_t changes = 500;           // of one reservation
inline constexpr std::size_t changed_lines = 10'000;  // of all those together
inline constexpr std::size_t nesting = 32;
inline constexpr std::size_t id_bytes = 255;    // also a user or an actor
inline constexpr std::size_t key_bytes = 1024;  // also a lock's name
inline constexpr std::size_t name_bytes = 64;   // of a pool, counter, workflow, action or job
inline constexpr std::chrono::days duration{36'500};

}  // namespace hotrow::limits

namespace hotrow {

// How much of a batch or a queue a request takes up.
struct Weight {
  Weight operator+(Weight other) const { return {rows + other.rows, bytes + other.bytes}; }
  Weight operator-(Weight other) const { return {rows - other.rows, bytes - other.bytes}; }
  // Whether either the rows or the bytes are over the limit.
  bool exceeds(Weight limit) const { return rows > limit.rows || bytes > limit.bytes; }

  std::size_t rows = 0;
  std::size_t bytes = 0;
};

}  // namespace hotrow
