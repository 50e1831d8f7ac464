#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "hotrow/call.hpp"

namespace hotrow {

// What stands for a `?`: NULL, a bool, a number, or UTF-8 text, which it refers to and does not copy.
// An empty optional and a null pointer are NULL. Arguments convert to it by themselves.
struct Parameter {
  Parameter(std::nullptr_t) {}
  Parameter(std::nullopt_t) {}
  Parameter(std::string_view text) : value(text) {}
  Parameter(const std::string& text) : value(std::string_view(text)) {}
  Parameter(const char* text) : Parameter(text ? Parameter(std::string_view(text)) : Parameter(nullptr)) {}
  Parameter(std::same_as<bool> auto truth) : value(truth) {}
  Parameter(std::floating_point auto number) : value(static_cast<double>(number)) {}
  template <std::integral T>
    requires(!std::same_as<T, bool> && !std::same_as<T, char>)
  Parameter(T number) : value(std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{number}) {}
  template <class T>
  Parameter(const std::optional<T>& given) : Parameter(given ? Parameter(*given) : Parameter(nullptr)) {}

  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string_view> value;
};

// A row of an answer, as the database prints it. NULL is an empty optional.
struct Row {
  // The cell at a position from 0. It throws `invalid_request` if the cell is NULL or missing.
  const std::string& text(std::size_t column) const;
  // The same as a number. It also throws if the cell is not an integer of 64 bits.
  std::int64_t integer(std::size_t column) const;

  std::vector<std::optional<std::string>> cells;
};

// What the body of with_lock works with. It is READ COMMITTED, and valid only until the body returns.
// Its calls block and throw Exception. Once one has failed in the database, nothing will be committed.
// Any thread may use it, and its statements then run one at a time.
class Transaction {
 public:
  // One statement each, with a `?` for each parameter. `??` is a question mark itself, for
  // PostgreSQL's operators. The driver binds the parameters, so a `?` can stand only for a value.
  //
  // A wrong number of parameters, a number that is not finite, or text that is not UTF-8 without NUL throws
  // `invalid_request`, and the transaction goes on. A constraint or a trigger throws `rejected`, and any
  // other failure in the database `unavailable`.
  //
  // execute() gives the rows that an INSERT, UPDATE or DELETE inserted, matched or deleted.
  template <class... Parameters>
  std::int64_t execute(std::string_view sql, const Parameters&... parameters) {
    return run(sql, std::initializer_list<Parameter>{Parameter(parameters)...}, nullptr);
  }
  // The same, but gives all the rows of the answer.
  template <class... Parameters>
  std::vector<Row> query(std::string_view sql, const Parameters&... parameters) {
    std::vector<Row> rows;
    run(sql, std::initializer_list<Parameter>{Parameter(parameters)...}, &rows);
    return rows;
  }

  // The fencing token of the lock, as Lease::token().
  virtual std::int64_t token() const = 0;
  // Stops when the lock is lost, as Lease::lost(). The transaction is then rolled back.
  virtual std::stop_token lost() const = 0;

 protected:
  ~Transaction() = default;

 private:
  virtual std::int64_t run(std::string_view sql, std::span<const Parameter> parameters,
                           std::vector<Row>* rows) = 0;
};

namespace detail {

// A body without its value, which with_body() keeps aside.
using AnyBody = std::function<Result<void>(Transaction&)>;

// A body gives a Result, or nothing.
template <class Body, class Returned = std::invoke_result_t<Body&, Transaction&>>
using BodyResult = std::conditional_t<std::is_void_v<Returned>, Result<void>, Returned>;

// Has `start` run `body` as an AnyBody, and gives the body's own result once that has succeeded.
template <class Body, class Start>
auto with_body(Body body, const Start& start) {
  using T = typename BodyResult<Body>::value_type;
  static_assert(std::same_as<BodyResult<Body>, Result<T>>, "the body must return void or a hotrow::Result");
  const auto body_result = std::make_shared<std::optional<Result<T>>>();
  Call<void> call =
      start([body_result, body = std::make_shared<Body>(std::move(body))](Transaction& transaction) {
        if constexpr (std::is_void_v<std::invoke_result_t<Body&, Transaction&>>) {
          (*body)(transaction);
          body_result->emplace();
        } else {
          body_result->emplace((*body)(transaction));
        }
        return **body_result ? Result<void>() : Result<void>((*body_result)->error());
      });
  const auto outcome = std::make_shared<SharedState<T>>();
  outcome->on_cancel(call.canceller());
  call.then([body_result, outcome](const Result<void>& result) {
    outcome->settle(result ? std::move(**body_result) : Result<T>(result.error()));
  });
  return Call<T>(outcome);
}

}  // namespace detail
}  // namespace hotrow
