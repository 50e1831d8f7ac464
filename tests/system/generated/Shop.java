import java.util.List;
import org.openapitools.client.ApiClient;
import org.openapitools.client.ApiException;
import org.openapitools.client.api.JobsApi;
import org.openapitools.client.api.StockApi;
import org.openapitools.client.model.*;

/** Usage: Shop URL API_KEY. Calls hotrow through the generated client, and prints what it has decoded. */
public final class Shop {
  private final StockApi stock;

  private Shop(ApiClient client) {
    stock = new StockApi(client);
  }

  public static void main(String[] arguments) throws Exception {
    ApiClient client = new ApiClient().setBasePath(arguments[0]);
    client.setBearerToken(arguments[1]);
    new Shop(client).sell();

    Job job = new JobsApi(client).listJobs().getJobs().get(0);
    System.out.printf("job %s: has run %s%n", job.getName(), job.getLastRun() != null);
    Added added = Added.fromJson("{\"counted\": true, \"later\": 1}");
    System.out.printf("a later release's field: counted %s%n", added.getCounted());
  }

  private void sell() throws Exception {
    Level level = stock.getLevels("products", List.of("7"), null, null).getLevels().get(0);
    System.out.printf("level %d%n", level.getAvailable().longValue());

    Key large = new Key(Long.MAX_VALUE);
    print(order("products", "integer", new Key(7L), 2));
    print(order("products", "large", large, 2));
    print(order("coupons", "string", new Key("WELCOME"), 2));
    print(order("variants", "composite", new Key(List.of(new KeyPart(7L), new KeyPart("M"))), 2));

    Problem soldOut = refusal(large, 4);
    Shortage shortage = soldOut.getItems().get(0);
    System.out.printf("%d %s: %d of %s left%n",
        soldOut.getStatus(), soldOut.getCode(), shortage.getAvailable().longValue(), shortage.getKey().toJson());
    Problem unknown = refusal(new Key(8L), 1);
    System.out.printf("%d %s: %s%n", unknown.getStatus(), unknown.getCode(), unknown.getKeys().get(0).toJson());

    print(stock.release("products", new ReleaseRequest().id(new Id("integer"))));
    for (Event event : stock.getStockEvents("products", null, null, null).getEvents()) {
      Key key = event.getData().getItems().get(0).getKey();
      System.out.printf("event %s: %s %s%n", event.getId(), event.getType(), key.toJson());
    }
  }

  private Reservation order(String pool, String id, Key key, long quantity) throws ApiException {
    LineRequest line = new LineRequest().key(key).quantity(quantity);
    return stock.reserve(pool, new ReserveRequest().id(new Id(id)).addItemsItem(line));
  }

  private Problem refusal(Key key, long quantity) throws Exception {
    try {
      throw new AssertionError("the order was accepted: " + order("products", "refused", key, quantity));
    } catch (ApiException refused) {
      return Problem.fromJson(refused.getResponseBody());
    }
  }

  private static void print(Reservation order) {
    Line line = order.getItems().get(0);
    System.out.printf(
        "order %s: %s %d of %s%n", order.getId(), order.getState(), line.getQuantity(), line.getKey().toJson());
  }
}
