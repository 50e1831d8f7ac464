#pragma once

#include <optional>

#include "base/context.hpp"
#include "counter/binding.hpp"
#include "counter/buffer.hpp"
#include "counter/flusher.hpp"
#include "counter/likes.hpp"
#include "counter/mark_reader.hpp"
#include "counter/reader.hpp"
#include "counter/writer.hpp"
#include "search/copier.hpp"

namespace hotrow::counter {

// One counter at work: what a Counter is a handle to.
class Service {
 public:
  // `established` is from establish_identity(). If it needs an upgrade, that must end before the first add.
  Service(Context context, Binding bound, Identity established);

  // On the loop: of the likes if there are any, and else of the adds to Redis.
  const Batching& batching() { return likes ? likes->batching() : writer.batching(); }
  // Finishes the adds and reads that it has accepted, and then flushes if the stores answer.
  Call<void> close();

  Current<Binding> binding;
  const Identity identity;  // as it was at start
  HotKeys hot_keys;
  Buffers buffers;
  Writer writer;
  Reader reader;
  Flusher flusher;
  std::optional<MarkReader> mark_reader;  // where there is a once_per
  std::optional<Likes> likes;             // where once_per is "forever"
  std::optional<search::Copier> copier;
};

// What the Buffer of a counter with this identity is made with.
Buffer::Settings buffer_settings(const Binding& binding, const Identity& identity);

}  // namespace hotrow::counter
