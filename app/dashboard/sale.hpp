#pragma once

#include <string>

#include "app/http/router.hpp"
#include "base/scope.hpp"

namespace hotrow::dashboard {

// The demo's sale: 1,000 buyers for 100 units. A browser opens only six connections, so the buyers live here.
// Each goes through the same routes as a caller from outside, all but the socket. For the loop's thread.
class Sale {
 public:
  // `router` must outlive it.
  explicit Sale(http::Router& router) : router_(router), scope_(router.clients().loop()) {}
  // Off the loop. It lets no more buyers in, and blocks until those who have come have their answers.
  ~Sale();

  // Sets the stock to 100, and ends with progress(). The sale then goes on, whoever is watching.
  Call<http::Response> start(std::string authorization);
  // Reports as JSON whether the sale is running, and the answers that the buyers have had so far.
  http::Response progress() const;

 private:
  Call<void> let_buyers_in(std::string id);
  Call<void> set_stock(std::string id);
  Call<void> buy(std::size_t buyer, std::string id);
  Call<http::Response> post(std::string path, std::string body);

  http::Router& router_;
  std::string authorization_;  // of whoever started the sale
  bool is_running_ = false;
  std::string verdicts_;  // a letter for each buyer who has come
  Scope scope_;
};

// The routes that start the sale and show its progress. `sale` must outlive them.
http::Routes sale_routes(Sale& sale);

}  // namespace hotrow::dashboard
