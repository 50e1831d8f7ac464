#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sql/connection.hpp"

namespace hotrow::sql {

// TLS that verifies the server, and never falls back to plain text. The paths are of PEM files.
struct Tls {
  std::filesystem::path authorities;
  std::filesystem::path certificate;  // the client's, if the server asks for one
  std::filesystem::path key;
  bool verifies_name = true;
};

// One of the servers that a URL names.
struct Host {
  std::string name;        // empty for the driver's default
  std::uint16_t port = 0;  // 0 for the default
};

// A database URL, taken apart and percent-decoded.
struct Address {
  // Safe to show: it has no password.
  std::string describe() const;
  // Equal for two addresses of the same hotrow tables, whatever their logins.
  std::string place() const;
  Dialect dialect() const { return Dialect(engine, table_prefix, own_schema, has_test_clock); }

  Engine engine = Engine::sqlite;
  std::vector<Host> hosts;  // tried in order
  std::string user;
  std::string password;
  std::string database;         // for SQLite, the file
  std::string sqlalchemy_file;  // for sqlite:///x.db, the relative path that SQLAlchemy would take it for
  std::vector<std::string> search_path;  // PostgreSQL's schemas, if the URL sets them
  std::string session_zone;              // that the application's driver sets on its sessions, if any
  std::string client_zone;               // in which that driver sends and reads date-times, if the URL says
  std::optional<Tls> tls;
  std::map<std::string, std::string> parameters;  // the rest, which go to the driver
  std::string table_prefix = default_table_prefix;
  std::string own_schema;  // of hotrow's own tables, if that is not the default one
  bool has_test_clock = false;
};

// A relative path starts at `folder`. Throws BadSetting.
Address parse_address(std::string_view url, const std::filesystem::path& folder);
// Parses the config's URL, and adds its other settings. Throws BadSetting.
Address address_of(const DatabaseConfig& config, const std::filesystem::path& folder);

// A server that speaks a known protocol, but cannot keep hotrow's promises.
class UnsupportedServer : public Failure {
 public:
  explicit UnsupportedServer(std::string_view reason) : Failure(Kind::lost, reason) {}
};

// No MySQL server answered, or none was ready to.
class ServerDown : public Failure {
 public:
  explicit ServerDown(std::string_view reason) : Failure(Kind::lost, reason) {}
};

// The first connection. It blocks, and throws BadSetting, which is a StoreDown if the server is.
std::unique_ptr<Connection> reach(const Address& address);

// They block, and throw Failure.
std::unique_ptr<Connection> open_connection(const Address& address);
std::unique_ptr<Connection> open_sqlite(const Address& address);
std::unique_ptr<Connection> open_mysql(const Address& address);
std::unique_ptr<Connection> open_postgres(const Address& address);

// Asks the server, since libpq gives no code for a failure to connect. It blocks.
bool is_postgres_down(const Address& address);

// The names of the connection parameters that the installed libpq knows.
std::vector<std::string> libpq_parameters();

// What sets the URL's search path, after SET or SET LOCAL. Empty if it has none.
std::string search_path_setting(const Address& address);

inline constexpr unsigned connect_timeout_s = 5;

// As one query of several statements.
std::string join_statements(std::span<const Statement> statements);

// Our own handle on a driver's socket, which stays valid whenever the driver closes its own.
class Socket {
 public:
  explicit Socket(int drivers);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  // A server that has anything to say to an idle connection is saying goodbye.
  bool is_readable() const;
  // From any thread: shuts the socket down, so that the driver's blocked call fails.
  void cut() const;

 private:
  int descriptor_;
};

}  // namespace hotrow::sql
