#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "base/loop.hpp"
#include "hotrow/client.hpp"

namespace hotrow::http {

// The client that new requests go to. A request stays with the client that it started on, so the client can
// be replaced without failing any. For the loop, unless a method says otherwise.
class ClientSlot {
 public:
  // How long a use may last decides who waits for it.
  enum class Kind {
    request,  // ends by its deadline
    probe,    // the same, but a pause neither waits for it nor holds it back
    wait,     // lasts as long as its caller likes
  };

  // One client, with the number of its uses of each kind.
  struct Generation {
    std::size_t& uses_of(Kind kind) { return uses.at(static_cast<std::size_t>(kind)); }

    std::optional<Client> client;
    std::array<std::size_t, 3> uses{};
  };

  // Keeps a client open.
  class Use {
   public:
    Use(ClientSlot& slot, Kind kind) : slot_(slot), generation_(slot.current_), kind_(kind) {
      ++generation_->uses_of(kind_);
    }
    Use(const Use&) = delete;
    ~Use() {
      if (--generation_->uses_of(kind_) == 0) slot_.changed_.notify();
    }

    const Client& client() const { return generation_->client.value(); }

   private:
    ClientSlot& slot_;
    const std::shared_ptr<Generation> generation_;
    const Kind kind_;
  };

  explicit ClientSlot(Client first)
      : loop_(first.loop()), current_(std::make_shared<Generation>(Generation{std::move(first)})) {}

  // From any thread. All clients of one slot have the same loop.
  Loop& loop() const { return loop_; }
  // It may be closed once the caller has left the loop. A Use prevents that.
  const Client& client() const { return current_->client.value(); }

  bool is_paused() const { return is_paused_; }
  // Ends when the slot is no longer paused.
  Call<void> until_resumed();
  // From any thread. Holds new requests back, and ends once those under way have.
  Call<void> pause();
  // From any thread.
  Call<void> resume();

  // Returns the former client, for retire().
  std::shared_ptr<Generation> replace(Client next);
  // Closes a former client as its uses end. It blocks, so it is not for the loop.
  void retire(Generation& former);

 private:
  Call<void> until_unused(Generation& generation, Kind kind);

  Loop& loop_;
  std::shared_ptr<Generation> current_;
  bool is_paused_ = false;
  Signal changed_;
};

}  // namespace hotrow::http
