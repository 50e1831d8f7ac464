// What an error reply says about its command.
#pragma once

#include <optional>
#include <string_view>

#include "hotrow/result.hpp"
#include "redis/url.hpp"

namespace hotrow::redis {

// With all but `none`, the command changed nothing.
enum class Refusal {
  none,          // the command itself failed, a script perhaps halfway
  no_script,     // send its text
  moved,         // its slot is on another node
  ask,           // its keys are on another node, while their slot moves
  transient,     // send it again shortly
  demoted,       // find the primary again
  reincarnated,  // from the guard of our own scripts
  persistent,    // sending it again will not help until someone steps in
};

// Goes by the error's first word, also where a script has wrapped the error. An unknown word gives `none`.
Refusal classify_error(std::string_view error);

// The user lacks the right to the command, or the server lacks the command.
bool is_denial(std::string_view error);

// A script stopped halfway, at a key that it had deleted, since a slot that is moving takes no new keys.
bool is_cut_short_by_move(std::string_view error);

// Makes an error reply `unavailable`, and leaves other errors as they are. To a caller, `rejected` means a
// constraint of its own, and here it is only a server that cannot do what hotrow needs.
Error as_outage(Error error);

// Where a MOVED or an ASK from the node `from` points.
std::optional<Address> redirect_target(std::string_view error, const Address& from);

}  // namespace hotrow::redis
