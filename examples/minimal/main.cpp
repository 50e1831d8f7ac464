// Buys two of product 1. Run it in the folder that `hotrow demo` writes, once the demo has stopped.
#include <iostream>

#include <hotrow/hotrow.hpp>

int main() try {
  const hotrow::Client client = hotrow::Client::open(hotrow::load_config("hotrow.toml").value()).value();
  const hotrow::Pool products = client.pool("products").value();

  const auto taken = products.reserve(hotrow::Order("order-81").item(1, 2)).get();
  std::cout << (taken ? to_string(taken->state) : to_string(taken.error().code)) << '\n';
} catch (const hotrow::Exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
