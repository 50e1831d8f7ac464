#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "app/race/settings.hpp"
#include "redis/child.hpp"

namespace hotrow::race {

// The stores of a race. For those that `asked` does not name, it has a SQLite file and a Redis of its own, in
// a temporary folder. It starts no thread.
class Environment {
 public:
  // Tries each store that the race will use. Throws BadSetting.
  Environment(Settings asked, bool uses_redis);

  // With a new prefix.
  const Settings& settings() const { return settings_; }
  // Such as "MariaDB 10.11.6". Neither has an address or a password, so a report can be passed on.
  const std::string& database_name() const { return database_name_; }
  const std::string& redis_name() const { return redis_name_; }

 private:
  class Folder {
   public:
    Folder();
    Folder(const Folder&) = delete;
    ~Folder();

    std::filesystem::path path;
  };

  const std::filesystem::path& folder();
  void create_database();
  void start_redis();

  Settings settings_;
  std::string database_name_;
  std::string redis_name_;
  std::optional<Folder> folder_;
  std::optional<redis::Child> redis_;
};

}  // namespace hotrow::race
