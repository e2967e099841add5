package dev.hindsight.internal.jdbc;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.CallableStatement;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** The application's callable statement. */
public class CapturingCallableStatement extends ForwardingCallableStatement {
  protected CapturingCallableStatement(CapturingConnection connection, StatementSource source) {
    super(connection, source);
  }

  @Override
  CallableStatement callable() {
    return isOurs()
        ? (CallableStatement)
            Proxy.newProxyInstance(
                CallableStatement.class.getClassLoader(),
                new Class<?>[] {CallableStatement.class},
                (proxy, method, arguments) -> answer(method, arguments))
        : (CallableStatement) delegate();
  }

  /**
   * A cdc procedure takes values by name. Its only outputs, the return code and a failure flag, are
   * 0 if it returns.
   */
  private @Nullable Object answer(Method method, Object[] arguments) throws SQLException {
    if (method.getName().startsWith("set")) {
      parameters.set(
          (String) arguments[0], method.getName().equals("setNull") ? null : arguments[1]);
      return null;
    }
    return switch (method.getName()) {
      case "registerOutParameter" -> null;
      case "wasNull", "getBoolean" -> false;
      case "getInt", "getObject" -> (Object) 0;
      case "getLong" -> (Object) 0L;
      case "getShort" -> (Object) (short) 0;
      case "getString" -> "0";
      default -> throw new SQLException("A cdc procedure's outputs are integers", "22018");
    };
  }

  @Override
  <T> @Nullable T guard(@Nullable T value) {
    return Wrappers.guard(value, connection, this);
  }
}
