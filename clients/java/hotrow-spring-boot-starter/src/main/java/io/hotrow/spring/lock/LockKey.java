package io.hotrow.spring.lock;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.springframework.context.expression.MethodBasedEvaluationContext;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.standard.SpelExpressionParser;

/** The parsed {@link DistributedLock#key} of one method. */
final class LockKey {
  private static final SpelExpressionParser PARSER = new SpelExpressionParser();
  private static final ParameterNameDiscoverer NAMES = new DefaultParameterNameDiscoverer();
  private static final Set<String> BUILT_IN_VARIABLES = Set.of("#this", "#root");

  private final Method method;
  private final SpelExpression expression;

  /** Refuses an unknown variable, which SpEL would read as null, so that every call would take the same lock. */
  LockKey(String source, Method method) {
    this.method = method;
    this.expression = PARSER.parseRaw(source);
    checkVariables(expression.getAST(), variablesOf(method));
  }

  String nameFor(Object[] arguments) {
    var context = new MethodBasedEvaluationContext(null, method, arguments, NAMES);
    String name = expression.getValue(context, String.class);
    if (name == null || name.isEmpty()) {
      throw new IllegalArgumentException(
          "The lock key " + expression.getExpressionString() + " of " + method + " is null or empty");
    }
    return name;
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
