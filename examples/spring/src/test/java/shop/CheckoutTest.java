package shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.hotrow.Hotrow;
import io.hotrow.LimitReachedException;
import io.hotrow.Reservation;
import io.hotrow.SoldOutException;
import io.hotrow.WrongStateException;
import io.hotrow.spring.test.AutoConfigureHotrow;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.test.context.jdbc.Sql;

@SpringBootTest
@AutoConfigureHotrow
@Sql("/sample.sql")
class CheckoutTest {
  private static final Cart CART = new Cart("u5", Map.of(7L, 2L), "WELCOME", 300L);

  @Autowired Checkout checkout;
  @Autowired Hotrow hotrow;
  @Autowired JdbcClient jdbc;

  @Test
  void anOrderIsChangedPaidAndRefundedAsAWhole() {
    checkout.place("order-81", CART);
    checkout.change("order-81", "edit-1", 7, 3);
    checkout.pay("order-81", "payment-81");
    assertThat(status("order-81")).isEqualTo("paid");
    assertThat(stockCouponsAndPoints()).containsExactly(7, 99, 700);
    assertThatThrownBy(() -> checkout.change("order-81", "edit-2", 7, 4)).isInstanceOf(WrongStateException.class);

    checkout.takeBack("order-81", "return-1", 7, 1);
    assertThat(column("SELECT quantity FROM order_line")).containsExactly("2");
    checkout.refund("order-81");
    assertThat(status("order-81")).isEqualTo("refunded");
    assertThat(stockCouponsAndPoints()).containsExactly(10, 100, 1000);
  }

  @Test
  void aRefusedCartTakesNothing() {
    checkout.place("order-81", CART);
    assertThatThrownBy(() -> checkout.place("order-82", CART)).isInstanceOf(LimitReachedException.class);
    assertThatThrownBy(() -> checkout.place("order-83", new Cart("u5", Map.of(7L, 1L), null, 701L))).isInstanceOf(SoldOutException.class);
    assertThat(stockCouponsAndPoints()).containsExactly(8, 99, 700);
    assertThat(column("SELECT id FROM orders")).containsExactly("order-81");
  }

  @Test
  void aSecondClickRepeatsTheFirst() {
    for (int click = 0; click < 2; click++) {
      checkout.place("order-81", CART);
      checkout.pay("order-81", "payment-81");
      checkout.buyNow("order-82", new Cart("u5", Map.of(7L, 1L), null, 200L));
    }
    assertThat(column("SELECT status FROM orders")).containsExactly("paid", "paid");
    assertThat(stockCouponsAndPoints()).containsExactly(7, 99, 500);
  }

  @Test
  void aPurchaseThatCannotBeSavedStaysOnHold() {
    Cart noSuchWallet = new Cart("u6", Map.of(7L, 1L), null, null);
    assertThatThrownBy(() -> checkout.buyNow("order-82", noSuchWallet)).isInstanceOf(DataIntegrityViolationException.class);
    assertThat(hotrow.stock().reservation("order-82").state()).isEqualTo(Reservation.State.HELD);
  }

  @Test
  void anUnpaidOrderCancelsItself() {
    checkout.place("order-83", CART);
    hotrow.testing().advance(Duration.ofMinutes(11));
    assertThat(status("order-83")).isEqualTo("cancelled");
    await().until(() -> column("SELECT order_id FROM reminder").equals(List.of("order-83")));
    assertThat(stockCouponsAndPoints()).containsExactly(10, 100, 1000);
    assertThatThrownBy(() -> checkout.pay("order-83", "payment-83")).isInstanceOf(WrongStateException.class);
  }

  @Test
  void onlyAnUnpaidOrderIsReminded() {
    checkout.place("order-84", CART);
    checkout.place("order-85", new Cart("u5", Map.of(7L, 1L), null, null));
    checkout.pay("order-85", "payment-85");
    hotrow.testing().advance(Duration.ofMinutes(6));
    await().until(() -> Stream.of("order-84", "order-85").allMatch(id -> hotrow.job("remind").task(id).state().equals("succeeded")));
    assertThat(column("SELECT order_id FROM payment_reminder")).containsExactly("order-84");
  }

  private String status(String id) {
    return jdbc.sql("SELECT status FROM orders WHERE id = ?").param(id).query(String.class).single();
  }

  private List<Integer> stockCouponsAndPoints() {
    return jdbc.sql("SELECT stock, total - issued, points FROM product, coupon, wallet WHERE id = 7")
        .query((row, number) -> List.of(row.getInt(1), row.getInt(2), row.getInt(3))).single();
  }

  private List<String> column(String sql) {
    return jdbc.sql(sql).query(String.class).list();
  }
}
