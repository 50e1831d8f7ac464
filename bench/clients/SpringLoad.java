import io.hotrow.spring.lock.DistributedLock;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.net.URI;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.aspectj.lang.reflect.MethodSignature;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.expression.MethodBasedEvaluationContext;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.annotation.Order;
import org.springframework.expression.Expression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;

/** A transaction reads and writes one row, under the starter's annotation or under the usual aspect for Redisson. */
@EnableAutoConfiguration
public class SpringLoad {
  private static final String KEY = "'product:' + #id";
  private static final long WAIT_SECONDS = 60;

  @Retention(RetentionPolicy.RUNTIME)
  @interface RedissonLock {}

  /** The lock has Redisson's watchdog, as hotrow's has its renewals. The order puts it outside the transaction. */
  @Aspect
  @Order(0)
  static class RedissonAspect implements AutoCloseable {
    private final Expression key = new SpelExpressionParser().parseExpression(KEY);
    private final DefaultParameterNameDiscoverer names = new DefaultParameterNameDiscoverer();
    private final RedissonClient redisson;

    RedissonAspect() {
      Config config = new Config();
      config.useSingleServer().setAddress(System.getenv("REDIS_URL"));
      redisson = Redisson.create(config);
    }

    @Around("@annotation(SpringLoad.RedissonLock)")
    Object runUnderLock(ProceedingJoinPoint call) throws Throwable {
      var context = new MethodBasedEvaluationContext(null, ((MethodSignature) call.getSignature()).getMethod(), call.getArgs(), names);
      RLock lock = redisson.getLock(key.getValue(context, String.class));
      if (!lock.tryLock(WAIT_SECONDS, TimeUnit.SECONDS)) {
        throw new IllegalStateException("The lock stayed busy");
      }
      try {
        return call.proceed();
      } finally {
        lock.unlock();
      }
    }

    @Override
    public void close() {
      redisson.shutdown();
    }
  }

  /** Only the lock prevents a lost update, which the runner would notice. */
  static class Products {
    private final JdbcTemplate jdbc;

    Products(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    @DistributedLock(key = KEY, waitTime = WAIT_SECONDS + "s")
    @Transactional
    public void takeUnderHotrow(long id) {
      take(id);
    }

    @RedissonLock
    @Transactional
    public void takeUnderRedisson(long id) {
      take(id);
    }

    private void take(long id) {
      long stock = jdbc.queryForObject("SELECT stock FROM product WHERE id = ?", Long.class, id);
      jdbc.update("UPDATE product SET stock = ? WHERE id = ?", stock - 1, id);
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    var application = new SpringApplicationBuilder(SpringLoad.class, Products.class).properties(properties());
    boolean useRedisson = switch (arguments[0]) {
      case "redisson" -> true;
      case "distributed-lock" -> false;
      default -> throw new IllegalArgumentException("The mode must be distributed-lock or redisson");
    };
    try (var context = (useRedisson ? application.sources(RedissonAspect.class) : application).run()) {
      Products products = context.getBean(Products.class);
      Load.measure(useRedisson ? orderId -> products.takeUnderRedisson(1) : orderId -> products.takeUnderHotrow(1), arguments[1]);
    }
  }

  private static Map<String, Object> properties() {
    URI database = URI.create(System.getenv("DATABASE_URL"));
    String[] login = (database.getUserInfo() + ":").split(":", -1);
    return Map.of(
        "hotrow.urls", System.getenv("HOTROW_URL"),
        "spring.datasource.url", "jdbc:mariadb://" + database.getHost() + ":" + database.getPort() + database.getPath(),
        "spring.datasource.username", login[0],
        "spring.datasource.password", login[1],
        "spring.main.banner-mode", "off",
        "logging.level.root", "error");
  }
}
