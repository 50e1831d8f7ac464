#include "sql/driver/driver.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/setting.hpp"

namespace hotrow::sql {
namespace {

std::string mend_for_unreached(const Address& address) {
  if (!address.sqlalchemy_file.empty()) {
    return fmt::format(
        "three slashes are the absolute path /{0} here, but the relative path {0} to SQLAlchemy "
        "and Django; for that one write sqlite:{0}",
        address.sqlalchemy_file);
  }
  if (address.engine == Engine::sqlite) return "give the path of an existing database file";
  std::string fix = "start the server, or correct the address, user and password";
  if (address.user.empty()) fix += "; the URL names no user, so add ?user=NAME&password=${VARIABLE}";
  if (address.password.starts_with('$')) fix += "; a variable needs braces, as in ${NAME}";
  if (!address.tls) return fix;
  for (const auto& file : {address.tls->authorities, address.tls->certificate, address.tls->key}) {
    std::error_code unreadable;
    if (!file.empty() && !std::filesystem::exists(file, unreadable))
      return "there is no file " + file.string();
  }
  return fix + "; the server needs a certificate for this host, from an authority of the system's or in " +
         (address.engine == Engine::mysql ? "ssl-ca" : "sslrootcert");
}

}  // namespace

std::unique_ptr<Connection> open_connection(const Address& address) {
  if (address.engine == Engine::sqlite) return open_sqlite(address);
  return address.engine == Engine::mysql ? open_mysql(address) : open_postgres(address);
}

std::unique_ptr<Connection> reach(const Address& address) try {
  auto connection = open_connection(address);
  // SQLite opens any file, and looks into it only now.
  if (address.engine == Engine::sqlite) connection->run("SELECT 1 FROM sqlite_master LIMIT 1");
  return connection;
} catch (const UnsupportedServer& unsupported) {
  Setting("database.url")
      .refuse("cannot use " + address.describe() + ": " + unsupported.what(),
              "keep the contended tables in MySQL, MariaDB or PostgreSQL, and connect to that server itself");
} catch (const Failure& failure) {
  const std::string problem = "cannot use " + address.describe() + ": " + failure.what();
  const bool is_down = address.engine == Engine::postgres
                           ? is_postgres_down(address)
                           : dynamic_cast<const ServerDown*>(&failure) != nullptr;
  if (is_down) throw StoreDown("database.url", problem, mend_for_unreached(address));
  Setting("database.url").refuse(problem, mend_for_unreached(address));
}

std::string Address::place() const {
  return fmt::format("{} {} {}", describe(), search_path_setting(*this), dialect().own(""));
}

std::string search_path_setting(const Address& address) {
  if (address.search_path.empty()) return {};
  return "search_path = " + address.dialect().texts(address.search_path);
}

std::string join_statements(std::span<const Statement> statements) {
  std::string text;
  // The line break ends a comment that a statement may end with.
  for (const Statement& statement : statements) text.append(text.empty() ? "" : "\n;").append(statement.text);
  return text;
}

Socket::Socket(int drivers) : descriptor_(::fcntl(drivers, F_DUPFD_CLOEXEC, 0)) {
  if (descriptor_ < 0) throw Failure(Failure::Kind::lost, "out of file descriptors");
  ::fcntl(drivers, F_SETFD, FD_CLOEXEC);  // a child that held it open would keep our locks alive
}

Socket::~Socket() { ::close(descriptor_); }

bool Socket::is_readable() const {
  pollfd watched{.fd = descriptor_, .events = POLLIN};
  return ::poll(&watched, 1, 0) != 0;
}

void Socket::cut() const { ::shutdown(descriptor_, SHUT_RDWR); }

}  // namespace hotrow::sql
