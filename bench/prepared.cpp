#include "bench/prepared.hpp"

#include <map>
#include <stdexcept>

#include <boost/url.hpp>
#include <fmt/core.h>
#include <libpq-fe.h>
#include <mysql.h>

#include "sql/parameters.hpp"

namespace hotrow::bench {
namespace {

class PreparedPostgres final : public PreparedConnection {
 public:
  explicit PreparedPostgres(const std::string& url) : postgres_(PQconnectdb(url.c_str()), PQfinish) {
    if (PQstatus(postgres_.get()) != CONNECTION_OK) throw std::runtime_error(PQerrorMessage(postgres_.get()));
  }

 private:
  using Answer = std::unique_ptr<PGresult, decltype(&PQclear)>;

  Integers execute(std::string_view statement, std::initializer_list<Parameter> parameters) override {
    std::vector<std::string> texts;
    std::vector<const char*> values;
    texts.reserve(parameters.size());
    values.reserve(parameters.size());
    for (const Parameter& parameter : parameters) {
      texts.push_back(std::visit([](auto value) { return fmt::format("{}", value); }, parameter));
      values.push_back(texts.back().c_str());
    }
    const Answer answer =
        succeeded(PQexecPrepared(postgres_.get(), name_of(statement, parameters.size()).c_str(),
                                 static_cast<int>(values.size()), values.data(), nullptr, nullptr, 0));
    Integers column(PQntuples(answer.get()));
    for (int row = 0; std::int64_t& cell : column) cell = std::stoll(PQgetvalue(answer.get(), row++, 0));
    return column;
  }

  const std::string& name_of(std::string_view statement, std::size_t parameters) {
    if (const auto known = names_.find(statement); known != names_.end()) return known->second;
    const std::string name = fmt::format("s{}", names_.size());
    succeeded(PQprepare(postgres_.get(), name.c_str(),
                        sql::number_placeholders(statement, parameters).c_str(), 0, nullptr));
    return names_.emplace(statement, name).first->second;
  }

  Answer succeeded(PGresult* result) const {
    Answer answer(result, PQclear);
    const ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
      throw std::runtime_error(PQerrorMessage(postgres_.get()));
    return answer;
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> postgres_;
  std::map<std::string, std::string, std::less<>> names_;  // by statement
};

class PreparedMariadb final : public PreparedConnection {
 public:
  explicit PreparedMariadb(const boost::urls::url_view& url) {
    if (!mysql_real_connect(mysql_.get(), url.host().c_str(), url.user().c_str(), url.password().c_str(),
                            url.path().substr(1).c_str(), url.port_number(), nullptr, 0) ||
        mysql_query(mysql_.get(), "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED") != 0) {
      throw std::runtime_error(mysql_error(mysql_.get()));
    }
  }

 private:
  using Statement = std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)>;

  static MYSQL_BIND to_bind(const Parameter& parameter) {
    MYSQL_BIND bind{};
    if (const auto* text = std::get_if<std::string_view>(&parameter)) {
      bind.buffer_type = MYSQL_TYPE_STRING;
      bind.buffer = const_cast<char*>(text->data());
      bind.buffer_length = text->size();
    } else {
      bind.buffer_type = MYSQL_TYPE_LONGLONG;
      bind.buffer = const_cast<std::int64_t*>(&std::get<std::int64_t>(parameter));
    }
    return bind;
  }

  Integers execute(std::string_view text, std::initializer_list<Parameter> parameters) override {
    MYSQL_STMT* const statement = prepared(text);
    std::vector<MYSQL_BIND> binds;
    binds.reserve(parameters.size());
    for (const Parameter& parameter : parameters) binds.push_back(to_bind(parameter));
    if (mysql_stmt_bind_param(statement, binds.data()) || mysql_stmt_execute(statement) != 0) fail(statement);
    Integers column;
    if (mysql_stmt_field_count(statement) == 0) return column;
    Parameter cell = std::int64_t{0};
    MYSQL_BIND result = to_bind(cell);
    if (mysql_stmt_bind_result(statement, &result)) fail(statement);
    for (int status = 0; (status = mysql_stmt_fetch(statement)) != MYSQL_NO_DATA;) {
      if (status != 0) fail(statement);
      column.push_back(std::get<std::int64_t>(cell));
    }
    return column;
  }

  MYSQL_STMT* prepared(std::string_view text) {
    if (const auto known = statements_.find(text); known != statements_.end()) return known->second.get();
    Statement statement(mysql_stmt_init(mysql_.get()), mysql_stmt_close);
    if (mysql_stmt_prepare(statement.get(), text.data(), text.size()) != 0) fail(statement.get());
    return statements_.emplace(text, std::move(statement)).first->second.get();
  }

  [[noreturn]] static void fail(MYSQL_STMT* statement) {
    throw std::runtime_error(mysql_stmt_error(statement));
  }

  std::unique_ptr<MYSQL, decltype(&mysql_close)> mysql_{mysql_init(nullptr), mysql_close};
  std::map<std::string, Statement, std::less<>> statements_;
};

}  // namespace

std::unique_ptr<PreparedConnection> PreparedConnection::open(const support::ScratchDatabase& database) {
  const std::string& url = database.config().url;
  if (database.dialect().engine() == sql::Engine::postgres) return std::make_unique<PreparedPostgres>(url);
  return std::make_unique<PreparedMariadb>(boost::urls::url_view(url));
}

std::vector<std::unique_ptr<PreparedConnection>> open_pool(const support::ScratchDatabase& database,
                                                           int size) {
  std::vector<std::unique_ptr<PreparedConnection>> pool(size);
  for (auto& connection : pool) connection = PreparedConnection::open(database);
  return pool;
}

}  // namespace hotrow::bench
