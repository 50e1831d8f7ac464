package shop;

import java.util.Optional;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.repository.CrudRepository;

interface Products extends CrudRepository<Product, Long> {
  @NativeQuery("SELECT stock FROM product WHERE id = :id FOR UPDATE")
  Optional<Integer> lockStock(long id);

  @Modifying
  @NativeQuery("UPDATE product SET stock = stock - :quantity WHERE id = :id")
  void take(long id, long quantity);
}
