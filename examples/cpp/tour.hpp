// A tour of the library, with a source file for each feature. `.value()` throws where a failure is
// unexpected.
#pragma once

#include <iostream>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <hotrow/hotrow.hpp>

namespace tour {

using namespace std::chrono_literals;
namespace asio = boost::asio;

asio::awaitable<void> stock(hotrow::Client client);
asio::awaitable<void> counters(hotrow::Client client);
asio::awaitable<void> workflows(hotrow::Client client);
asio::awaitable<void> events(hotrow::Client client);
asio::awaitable<void> locks(hotrow::Client client);

// These block a plain thread.
void mutex(const hotrow::Client& client);
void jobs();

}  // namespace tour
