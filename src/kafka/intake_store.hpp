#pragma once

#include <map>
#include <set>
#include <string>

#include "kafka/identity.hpp"
#include "sql/connection.hpp"

namespace hotrow::kafka {

// A pool's rows in hotrow_intake_id and hotrow_intake_partition. Every call blocks, and throws Failure.
class IntakeStore {
 public:
  struct Claim {
    std::int32_t partition = 0;
    std::string fingerprint;
  };
  using Claims = std::map<std::string, Claim>;        // by position_id()
  using Owners = std::map<std::string, std::string>;  // the fingerprint of each id's message

  IntakeStore(const sql::Dialect& dialect, const std::string& pool, const std::string& topic)
      : dialect_(dialect), pool_(dialect.text(pool)), topic_(dialect.text(topic)) {}

  // Gives each id to the first message that asks for it. An id is left out of the answer if the pool has
  // decided it and nothing shows whether that was for this message. Up to sql::longest_list at a time.
  Owners claim(sql::Connection& connection, const Claims& claims) const;
  // Deletes some of the claims that the pool no longer needs. Returns whether there may be more.
  bool forget(sql::Connection& connection, Duration retain) const;

  // What save_first_message() has stored for the partition, if anything.
  std::optional<FirstMessage> first_message(sql::Connection& connection, std::int32_t partition) const;
  // A partition that was once recreated stays so.
  void save_first_message(sql::Connection& connection, std::int32_t partition, const FirstMessage& first,
                          bool recreated) const;

 private:
  sql::Dialect dialect_;
  std::string pool_;  // both are literals
  std::string topic_;
};

}  // namespace hotrow::kafka
