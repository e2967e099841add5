package dev.hindsight.internal.jdbc;

import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Map;

/** An array whose result sets do not lead to the vendor's connection. */
final class CapturingArray extends ForwardingArray {
  private final Array vendor;
  private final CapturingConnection connection;

  CapturingArray(Array vendor, CapturingConnection connection) {
    this.vendor = vendor;
    this.connection = connection;
  }

  @Override
  Array delegate() {
    return vendor;
  }

  private ResultSet wrap(ResultSet rows) {
    return new CapturingResultSet(rows, connection, null);
  }

  @Override
  public ResultSet getResultSet() throws SQLException {
    return wrap(vendor.getResultSet());
  }

  @Override
  public ResultSet getResultSet(Map<String, Class<?>> map) throws SQLException {
    return wrap(vendor.getResultSet(map));
  }

  @Override
  public ResultSet getResultSet(long index, int count) throws SQLException {
    return wrap(vendor.getResultSet(index, count));
  }

  @Override
  public ResultSet getResultSet(long index, int count, Map<String, Class<?>> map)
      throws SQLException {
    return wrap(vendor.getResultSet(index, count, map));
  }

  @Override
  public String toString() {
    return vendor.toString();
  }
}
