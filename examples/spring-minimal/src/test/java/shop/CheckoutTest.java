package shop;

import static org.junit.jupiter.api.Assertions.assertThrows;

import io.hotrow.SoldOutException;
import io.hotrow.spring.test.AutoConfigureHotrow;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.test.context.jdbc.Sql;

@SpringBootTest
@AutoConfigureHotrow
@Sql(statements = {"DELETE FROM orders", "DELETE FROM product", "INSERT INTO product VALUES (7, 1)"})
class CheckoutTest {
  @Test
  void sellsTheLastUnitOnce(@Autowired Checkout checkout) {
    checkout.buy("order-1", 7);
    assertThrows(SoldOutException.class, () -> checkout.buy("order-2", 7));
  }
}
