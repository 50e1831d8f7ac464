package io.hotrow.spring.support;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import org.springframework.context.expression.MethodBasedEvaluationContext;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.util.ObjectUtils;

/** A SpEL expression over the parameters of one method. It is public only for the starter's other packages. */
public final class KeyExpression {
  private static final SpelExpressionParser PARSER = new SpelExpressionParser();
  private static final ParameterNameDiscoverer NAMES = new DefaultParameterNameDiscoverer();
  private static final Set<String> BUILT_IN_VARIABLES = Set.of("#this", "#root");

  private final Method method;
  private final SpelExpression expression;

  /** Refuses an unknown variable, which SpEL would read as null, so that every call would have the same key. */
  public KeyExpression(String source, Method method) {
    this.method = method;
    this.expression = PARSER.parseRaw(source);
    checkVariables(expression.getAST(), variablesOf(method));
  }

  public String key(Object[] arguments) {
    return text(evaluate(arguments));
  }

  /** The elements of a collection or an array, or else the one value. */
  public List<String> keys(Object[] arguments) {
    Object value = evaluate(arguments);
    Object[] values = value instanceof Collection<?> elements ? elements.toArray()
        : ObjectUtils.isArray(value) ? ObjectUtils.toObjectArray(value) : new Object[] {value};
    if (values.length == 0) {
      throw nullOrEmpty();
    }
    return Arrays.stream(values).map(this::text).toList();
  }

  private Object evaluate(Object[] arguments) {
    return expression.getValue(new MethodBasedEvaluationContext(null, method, arguments, NAMES));
  }

  /** An object without a text of its own is refused, since its identity would give each call another key. */
  private String text(Object value) {
    String text = DefaultConversionService.getSharedInstance().convert(value, String.class);
    if (text == null || text.isEmpty()) {
      throw nullOrEmpty();
    }
    return text;
  }

  private IllegalArgumentException nullOrEmpty() {
    return new IllegalArgumentException("The key " + expression.getExpressionString() + " of " + method + " is null or empty");
  }

  private static List<String> variablesOf(Method method) {
    String[] names = NAMES.getParameterNames(method);
    var variables = new ArrayList<String>();
    for (int index = 0; index < method.getParameterCount(); index++) {
      if (names != null) {
        variables.add("#" + names[index]);
      }
      variables.add("#p" + index);
      variables.add("#a" + index);
    }
    return variables;
  }

  private static void checkVariables(SpelNode node, List<String> known) {
    if (node instanceof VariableReference) {
      String variable = node.toStringAST();
      if (!known.contains(variable) && !BUILT_IN_VARIABLES.contains(variable)) {
        throw new IllegalArgumentException("the key has " + variable + ", but the parameters are " + known
            + ". Parameters have their names only in code that was compiled with -parameters.");
      }
    }
    for (int index = 0; index < node.getChildCount(); index++) {
      checkVariables(node.getChild(index), known);
    }
  }
}
