package shop;

import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.repository.CrudRepository;

interface Products extends CrudRepository<Product, Long> {
  @NativeQuery("SELECT stock_quantity FROM product WHERE id = :id FOR UPDATE")
  Integer lockStock(long id);

  @Modifying
  @NativeQuery("UPDATE product SET stock_quantity = stock_quantity - :quantity WHERE id = :id")
  void take(long id, int quantity);
}
