#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include "tour.hpp"

namespace tour {
namespace {

void run(asio::awaitable<void> coroutine) {
  asio::io_context context;
  auto finished = asio::co_spawn(context, std::move(coroutine), asio::use_future);
  context.run();
  finished.get();
}

}  // namespace
}  // namespace tour

int main() try {
  const hotrow::Client client = hotrow::Client::open(hotrow::load_config("hotrow.toml").value()).value();
  for (const auto feature : {tour::stock, tour::counters, tour::workflows, tour::events, tour::locks}) {
    tour::run(feature(client));
  }
  tour::mutex(client);
  tour::jobs();
} catch (const hotrow::Exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
