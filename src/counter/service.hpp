#pragma once

#include <optional>

#include "base/stores.hpp"
#include "counter/binding.hpp"
#include "counter/buffer.hpp"
#include "counter/flusher.hpp"
#include "counter/reader.hpp"
#include "counter/writer.hpp"
#include "search/copier.hpp"

namespace hotrow::counter {

// One counter at work: what a Counter is a handle to.
class Service {
 public:
  Service(Stores stores, Binding bound);

  // Finishes the adds and reads that it has accepted, and then flushes if the stores answer.
  Call<void> close();

  Current<Binding> binding;
  Buffer buffer;
  Writer writer;
  Reader reader;
  Flusher flusher;
  std::optional<search::Copier> copier;
};

}  // namespace hotrow::counter
