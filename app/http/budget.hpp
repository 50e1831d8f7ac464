#pragma once

#include <cstddef>

#include "app/http/message.hpp"

namespace hotrow::http {

// The memory that large requests and answers share, so that many at once cannot exhaust it. For the loop.
class Budget {
 public:
  // Anything up to this size is not counted.
  static constexpr std::size_t small_bytes = 16U << 10;

  // One holder's part, which it gives back when it is destroyed.
  class Share {
   public:
    explicit Share(Budget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    ~Share() { set(0); }

    // Declares its present size. False if the budget has no room for that.
    bool set(std::size_t bytes) {
      if (bytes <= small_bytes) bytes = 0;
      budget_.used_bytes_ = budget_.used_bytes_ - bytes_ + bytes;
      bytes_ = bytes;
      return bytes == 0 || budget_.used_bytes_ <= total_bytes;
    }

    // Declares an answer that joins `queued_bytes` of others. A large read that finds no room is refused. The
    // answer to a write must go out whatever its size, since the write has happened.
    void add_answer(const Request& request, Response& response, std::size_t queued_bytes = 0) {
      const std::size_t size = response.body.size();
      if (set(queued_bytes + size) || request.method != "GET" || size <= small_bytes) return;
      response = no_room();
      set(queued_bytes);
    }

   private:
    Budget& budget_;
    std::size_t bytes_ = 0;
  };

  static Response no_room() {
    return problem(Error(Code::overloaded, "too many large requests and answers are under way"));
  }

 private:
  static constexpr std::size_t total_bytes = 64U << 20;

  std::size_t used_bytes_ = 0;
};

}  // namespace hotrow::http
