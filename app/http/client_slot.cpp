#include "app/http/client_slot.hpp"

#include <tuple>

namespace hotrow::http {

Call<void> ClientSlot::until_resumed() {
  while (is_paused_) std::ignore = co_await changed_.wait();
  co_return done;
}

Call<void> ClientSlot::pause() {
  co_await loop_.enter();
  is_paused_ = true;
  co_return co_await until_unused(*current_, Kind::request);
}

Call<void> ClientSlot::resume() {
  co_await loop_.enter();
  is_paused_ = false;
  changed_.notify();
  co_return done;
}

std::shared_ptr<ClientSlot::Generation> ClientSlot::replace(Client next) {
  loop_.assert_current();
  return std::exchange(current_, std::make_shared<Generation>(Generation{std::move(next)}));
}

// Draining ends the waits for events, whose callers ask again, and leaves those for locks their places.
void ClientSlot::retire(Generation& former) {
  std::ignore = until_unused(former, Kind::request).get();
  std::ignore = until_unused(former, Kind::probe).get();
  former.client.value().drain();
  std::ignore = until_unused(former, Kind::wait).get();
  std::exchange(former.client, std::nullopt).value().close();
}

Call<void> ClientSlot::until_unused(Generation& generation, Kind kind) {
  co_await loop_.enter();
  while (generation.uses_of(kind) > 0) std::ignore = co_await changed_.wait();
  co_await loop_.yield();  // out of the stack of the use that ended last
  co_return done;
}

}  // namespace hotrow::http
