#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/system/result.hpp>

#include "hotrow/key.hpp"
#include "hotrow/time.hpp"
#include "hotrow/units.hpp"

namespace hotrow {

// Why a call did not succeed. With every code but `outcome_unknown`, nothing was changed.
enum class Code {
  invalid_request,
  invalid_config,
  unauthorized,
  forbidden,
  not_found,
  unknown_key,
  sold_out,
  limit_reached,
  not_open,
  closed,
  wrong_state,
  busy,
  not_held,
  gone,
  too_large,
  id_reused,
  rejected,         // by a constraint or trigger of yours
  unavailable,      // not attempted: try again
  overloaded,       // not attempted: try again later
  outcome_unknown,  // it may have happened: send the same id again
  cancelled,
  fenced,
  not_admitted,  // by the waiting room of a pool
  none,          // what `error()` of a success has
};

std::string_view to_string(Code code);

// A line of an order that asks for more than there is.
struct Shortage {
  Key key;
  std::int64_t requested = 0;  // for a line that is amended, the increase
  Units available;
  std::string pool;  // empty if it is the pool that was called
  std::string any;   // for a line with a filter, that as a JSON object; it then has no key
};

// Who brought a workflow's row into its present state.
struct LastTransition {
  std::string action;
  std::optional<std::string> actor;
  Time time;
};

struct Error {
  // Why a call was `unavailable`, where that makes a retry at once pointless.
  enum class Cause {
    other,
    row_locked,    // another transaction, perhaps the caller's own, kept a row until the deadline
    bad_settings,  // the store is up, but refuses the login or is not what the URL says
  };

  Error() = default;
  Error(Code kind, std::string text, Cause why = Cause::other)
      : code(kind), cause(why), detail(std::move(text)) {}

  Code code = Code::none;
  Cause cause = Cause::other;
  std::string detail;                  // for people; programs read the other members
  std::vector<Key> keys;               // unknown_key, limit_reached, not_open, closed
  std::vector<Shortage> items;         // sold_out
  std::optional<std::string> state;    // wrong_state
  std::optional<LastTransition> last;  // wrong_state, of a workflow
  std::vector<std::string> pools;      // of each of `keys`, if the call was not to one pool
};

// A value or an Error. Test it as a bool, then use `*`, `->` or `error()`. `value()` throws Exception.
template <class T>
using Result = boost::system::result<T, Error>;

class Exception : public std::runtime_error {
 public:
  explicit Exception(Error error) : std::runtime_error(error.detail), error_(std::move(error)) {}
  Exception(Code code, std::string detail) : Exception(Error(code, std::move(detail))) {}

  const Error& error() const { return error_; }

 private:
  Error error_;
};

// Found by Result::value().
[[noreturn]] inline void throw_exception_from_error(const Error& error, const boost::source_location&) {
  throw Exception(error);
}

}  // namespace hotrow
