// Promise S4. The same random requests go through real SQL twice, on two copies of a shop: together, and then
// one by one in the order in which they were answered. The answers and the rows must be the same.
#include <array>
#include <future>
#include <set>

#include <fmt/format.h>

#include "base/json.hpp"
#include "client/engine.hpp"
#include "hotrow/client.hpp"
#include "stock/feature.hpp"
#include "stock/json.hpp"
#include "tests/cpp/support/each_database.hpp"
#include "tests/cpp/support/property.hpp"

namespace hotrow {
namespace {

using support::one_in;
using support::pick;

// Starts a call on the shop with this name, and gives its answer without the times in it.
using AnyCall = std::function<Call<std::string>(const Client&, const std::string& shop)>;

// Each has something that a change earlier in the batch can alter. "@" stands for the shop's name.
struct Variant {
  const char* where = "";
  std::vector<std::string> include;
  bool has_record = false;
  bool has_trigger = false;
  const char* guard = "";
  const char* available = "";
  const char* available_to_user = "";
};

const std::array variants{
    Variant{.include = {"name"}},
    Variant{.where = "stock - held > 2",
            .guard = "NOT EXISTS (SELECT 1 FROM @_booking other WHERE other.room = "
                     "@_booking.room AND other.state = 'confirmed')"},
    Variant{.where = "state = 'ON' AND stock <> 5", .include = {"held", "version"}, .has_record = true},
    Variant{.where = "(SELECT SUM(other.held) FROM @_item other) < 4",
            .guard = "(SELECT SUM(sold) FROM @_item) < 6"},
    Variant{.include = {"free"}, .has_record = true},
    Variant{.where = "name <> 'low'", .has_trigger = true},
    // Two ticket types that share one capacity, and a limit for each user over both.
    Variant{.available = "7 - (SELECT SUM(held + sold) FROM @_item)"},
    Variant{.available = "t.stock - t.held",
            .available_to_user =
                "5 - (SELECT COALESCE(SUM(units), 0) FROM @_sale WHERE buyer = CAST(:user AS DECIMAL))"},
};

std::string in_shop(std::string_view text, const std::string& shop) {
  std::string out;
  for (const char c : text) out += c == '@' ? shop : std::string(1, c);
  return out;
}

template <class T, class Show>
Call<std::string> shown(Call<T> call, Show show) {
  const Result<T> result = co_await std::move(call);
  if (result) co_return show(*result);
  Error error = result.error();
  error.detail.clear();  // the database's words name the table
  if (error.last) error.last->time = {};
  co_return json::write(json::from(error));
}

std::string show_reservation(Reservation reservation) {
  for (auto* time : {&reservation.expires_at, &reservation.created_at, &reservation.confirmed_at,
                     &reservation.released_at}) {
    if (*time) *time = Time();
  }
  for (Reservation::Change& change : reservation.changes) change.time = {};
  return stock::to_json(reservation);
}

AnyCall any_reserve(const std::string& id) {
  Order order(id);
  order.item(pick(1, 2), pick(1, 3)).user(std::array{"7", "07", "8", "9"}.at(pick(0, 3)));
  if (one_in(4)) order.item(pick(1, 3));
  if (one_in(2)) order.hold(std::chrono::hours(1));
  return [order](const Client& client, const std::string& shop) {
    return shown(client.pool(shop)->reserve(order), show_reservation);
  };
}

AnyCall any_change(const std::string& id) {
  const bool is_release = one_in(3);
  Change change(id, std::to_string(pick(1, 9)));
  change.item(pick(1, 2), is_release ? 1 : pick(0, 3));
  if (one_in(2)) change.expect(Reservation::State::confirmed);
  return [=](const Client& client, const std::string& shop) {
    const Pool pool = client.pool(shop).value();
    return shown(is_release ? pool.release(change) : pool.amend(change), show_reservation);
  };
}

AnyCall any_stock_call() {
  const std::string id = std::to_string(pick(1, 10));
  const int kind = pick(0, 13);
  if (kind > 9) return any_change(id);
  if (kind < 5) return any_reserve(id);
  const Delivery delivery = Delivery("delivery-" + std::to_string(pick(1, 99))).item(pick(1, 2), pick(1, 5));
  return [=](const Client& client, const std::string& shop) {
    const Pool pool = client.pool(shop).value();
    if (kind == 5) return shown(pool.restock(delivery), [](const Restocked& done) { return done.id; });
    return shown(kind < 8 ? pool.confirm(id) : pool.release(id), show_reservation);
  };
}

AnyCall any_booking_call() {
  Transition transition(pick(1, 6), one_in(3) ? "cancel" : "confirm");
  transition.actor(std::to_string(pick(1, 99)));
  if (one_in(2)) transition.reservation(std::nullopt);
  return [transition](const Client& client, const std::string& shop) {
    return shown(client.workflow(shop)->apply(transition),
                 [](const Applied& applied) { return applied.from + " to " + applied.to; });
  };
}

class SharedTransaction : public support::EachDatabase {
 protected:
  void set_up_shop(const std::string& shop, const Variant& variant) {
    const char* serial = GetParam() == sql::Engine::sqlite ? "INTEGER" : "SERIAL";
    run(shop,
        "CREATE TABLE @_item (id INT PRIMARY KEY, stock INT CHECK (stock BETWEEN 1 AND 11), held INT CHECK "
        "(held < 6), "
        "sold INT, version INT, state VARCHAR(9), name VARCHAR(9), "
        "free INT GENERATED ALWAYS AS (stock - held) STORED)");
    run(shop, fmt::format("CREATE TABLE @_sale (id {} PRIMARY KEY, item INT, buyer INT, units INT)", serial));
    run(shop, "CREATE TABLE @_booking (id INT PRIMARY KEY, room INT, state VARCHAR(9))");
    if (variant.has_trigger) create_trigger(shop);
    config.stock[shop] = pool_of(shop, variant);
    config.workflows[shop] = workflow_of(shop, variant);
  }

  static StockConfig pool_of(const std::string& shop, const Variant& variant) {
    StockConfig pool{{.table = shop + "_item",
                      .key = {"id"},
                      .where = in_shop(variant.where, shop),
                      .version = "version",
                      .include = variant.include}};
    std::tie(pool.on_hand, pool.held, pool.sold) = std::tuple("stock", "held", "sold");
    pool.status = {"state", "ON", "OFF"};
    pool.available = in_shop(variant.available, shop);
    pool.available_to_user = in_shop(variant.available_to_user, shop);
    if (!pool.available.empty()) {
      pool.status.reset();
      pool.write = {
          in_shop("INSERT INTO @_sale (item, buyer, units) SELECT row_key, CAST(user_id AS DECIMAL), taken "
                  "FROM :lines WHERE taken <> 0",
                  shop)};
    }
    if (!variant.has_record) return pool;
    pool.per_user = 4;
    pool.record = {shop + "_sale", {{"item", ":key"}, {"buyer", ":user"}, {"units", ":quantity"}}};
    return pool;
  }

  static WorkflowConfig workflow_of(const std::string& shop, const Variant& variant) {
    using enum WorkflowConfig::StockStep::Action;
    WorkflowConfig workflow{{.table = shop + "_booking", .key = {"id"}}, "state"};
    workflow.actions["confirm"] = {
        {"placed"}, "confirmed", in_shop(variant.guard, shop), {}, {{shop, confirm}}};
    workflow.actions["cancel"] = {{"placed", "confirmed"}, "placed", "", {}, {{shop, release}}};
    return workflow;
  }

  // It renames an item for good once its stock is low.
  void create_trigger(const std::string& shop) {
    if (GetParam() == sql::Engine::sqlite) {
      run(shop,
          "CREATE TRIGGER @_low AFTER UPDATE OF stock ON @_item WHEN NEW.stock < 6 "
          "BEGIN UPDATE @_item SET name = 'low' WHERE id = NEW.id; END");
    } else if (GetParam() == sql::Engine::mysql) {
      run(shop,
          "CREATE TRIGGER @_low BEFORE UPDATE ON @_item FOR EACH ROW "
          "SET NEW.name = IF(NEW.stock < 6, 'low', NEW.name)");
    } else {
      run(shop,
          "CREATE FUNCTION @_low() RETURNS trigger LANGUAGE plpgsql AS "
          "$$ BEGIN IF NEW.stock < 6 THEN NEW.name = 'low'; END IF; RETURN NEW; END $$");
      run(shop, "CREATE TRIGGER low BEFORE UPDATE ON @_item FOR EACH ROW EXECUTE FUNCTION @_low()");
    }
  }

  void reset(const std::string& shop) {
    for (const char* table : {"item", "sale", "booking"}) run(shop, fmt::format("DELETE FROM @_{}", table));
    for (const char* table : {"reservation", "allowance", "user_total", "listing"})
      run(shop, fmt::format("DELETE FROM hotrow_{} WHERE pool = '@'", table));
    run(shop, "DELETE FROM hotrow_transition WHERE workflow = '@'");
    run(shop,
        "INSERT INTO @_item (id, stock, held, sold, version, state, name) "
        "VALUES (1, 9, 0, 0, 0, 'ON', 'tea'), (2, 8, 0, 0, 0, 'ON', 'jam')");
    run(shop, "INSERT INTO @_sale (item, buyer, units) VALUES (1, 7, 2)");
    for (int id = 1; id <= 6; ++id)
      run(shop, fmt::format("INSERT INTO @_booking VALUES ({}, {}, 'placed')", id, id % 2));
  }

  std::string rows_of(const std::string& shop) {
    std::string text;
    for (const char* query : {"SELECT * FROM @_item ORDER BY id", "SELECT * FROM @_booking ORDER BY id",
                              "SELECT item, buyer, units FROM @_sale ORDER BY item, buyer, units"}) {
      for (const auto& row : db.query(in_shop(query, shop)))
        text += fmt::format("({}) ", fmt::join(row, " "));
    }
    return text;
  }

  // Calls that start in one turn of the loop share a batch.
  static std::vector<std::pair<std::size_t, std::string>> together(const Client& client,
                                                                   const std::string& shop,
                                                                   const std::vector<AnyCall>& calls) {
    std::vector<std::pair<std::size_t, std::string>> answers;
    const auto answered = std::make_shared<std::promise<void>>();
    client.engine().loop.post([&] {
      for (std::size_t i = 0; i < calls.size(); ++i) {
        calls[i](client, shop).then([&, i, answered](const Result<std::string>& answer) {
          answers.emplace_back(i, answer.value());
          if (answers.size() == calls.size()) answered->set_value();
        });
      }
    });
    answered->get_future().wait();
    return answers;
  }

  void compare(const Client& client, std::size_t variant) {
    const std::string batched = fmt::format("batched{}", variant);
    const std::string single = fmt::format("single{}", variant);
    reset(batched);
    reset(single);
    for (const auto any_call : {any_stock_call, any_booking_call, any_stock_call}) {
      std::vector<AnyCall> calls(any_call == any_stock_call ? 18 : 8);
      std::ranges::generate(calls, any_call);
      for (const auto& [place, answer] : together(client, batched, calls)) {
        RC_ASSERT(answer == calls[place](client, single).get().value());
        answers_seen += answer;
      }
      RC_ASSERT(rows_of(batched) == rows_of(single));
    }
  }

  void run(const std::string& shop, std::string_view statement) { db.execute(in_shop(statement, shop)); }

  std::string answers_seen;
};
HOTROW_ON_EACH_DATABASE(SharedTransaction);

TEST_P(SharedTransaction, GivesWhatItsRequestsWouldGetOneByOne) {
  config.redis.reset();
  for (std::size_t i = 0; i < variants.size(); ++i) {
    for (const char* copy : {"batched", "single"}) set_up_shop(fmt::format("{}{}", copy, i), variants[i]);
  }
  const Client client = Client::open(config).value();
  std::size_t runs = 0;
  EXPECT_TRUE(support::holds(4 * variants.size(), [&] { compare(client, runs++ % variants.size()); }));
  for (const char* kind : {"\"held\"", "released", "placed to confirmed", "sold_out", "unknown_key",
                           "limit_reached", "rejected", "wrong_state", "id_reused", "\"change\""}) {
    EXPECT_NE(answers_seen.find(kind), std::string::npos) << kind;
  }
  const Promise<double> batch_size;
  client.engine().loop.post([&, batch_size] {
    batch_size.settle(client.engine()
                          .features.get<stock::Feature>()
                          .services()
                          .at("batched0")
                          ->batching()
                          .sizes.quantile(0.5));
  });
  EXPECT_GT(batch_size.call().get().value(), 1);
}

}  // namespace
}  // namespace hotrow
