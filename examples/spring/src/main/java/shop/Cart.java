package shop;

import java.util.Map;
import java.util.TreeMap;

/** {@code products} has the quantity of each product's id. {@code coupon} and {@code points} may be null. */
record Cart(String user, Map<Long, Long> products, String coupon, Long points) {
  Cart {
    if (user == null || products == null || products.isEmpty()) {
      throw new IllegalArgumentException("A cart needs a user and at least one product");
    }
    products = new TreeMap<>(products);
  }
}
