#include "counter/service.hpp"

namespace hotrow::counter {

Service::Service(Stores stores, Binding bound)
    : binding(std::move(bound)),
      buffer(*stores.redis, binding.name(), binding.config().once_per),
      writer(stores, buffer),
      reader(stores, binding, buffer),
      flusher(stores, binding, buffer) {}

Call<void> Service::close() {
  auto reads = reader.close();
  co_await writer.close();
  co_await flusher.close();
  co_return co_await std::move(reads);
}

}  // namespace hotrow::counter
